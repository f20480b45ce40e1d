#include <atomic>
#include <cstring>

#include "core/prefetch.hpp"
#include "core/simd_transpose.hpp"
#include "core/threads.hpp"
#include "solvers/neighbors/dense/filter.hpp"

namespace quinkit::neighbors::dense {
namespace {

/// By Cauchy-Schwarz, no product of two directions of this length overflows 32 bits.
constexpr float common_length = 32000;
constexpr int vector_size = lanes<std::int32_t>;
/// The right rows that are multiplied at once, and the left rows, as far as the registers go.
constexpr int panel_width = 2 * vector_size;
constexpr int tile_height = vector_bytes == 64 ? 12 : 5;
/// The left rows that use a panel while it is in the first cache.
constexpr int strip_height = 60;

/// One thread's work on one piece after another.
class alignas(64) Worker {
 public:
  Worker(Index columns, int width) : pairs_(divide_up(columns, 2)), padded_pairs_(width / 2) {}

  void run(const Meeting& meeting, const Job& piece) {
    pack(meeting.right, piece.right);
    const auto direction_at = [&](Index place) {
      return direction_of(meeting.left, std::min(place, piece.left.end - 1));
    };
    for (Index first = piece.left.begin; first < piece.left.end; first += strip_height) {
      const Index height = std::min<Index>(strip_height, piece.left.end - first);
      const std::int32_t* rows[strip_height];
      for (int row = 0; row < strip_height; ++row) rows[row] = direction_at(first + row);
      Index coming = first + strip_height;
      const Index coming_end = std::min(coming + strip_height, piece.left.end);
      for (Index slot = 0; slot < slots_; slot += panel_width) {
        for (int row = 0; row < height; row += tile_height) {
          for (int turn = 0; turn < 2 && coming < coming_end; ++turn) fetch(meeting.left, coming++);
          if (piece.right.begin + slot + panel_width - 1 - (first + row) <= piece.diagonal) break;
          multiply(rows + row, &panels_[slot * padded_pairs_], &dots_[row * slots_ + slot]);
        }
      }
      for (Index row = 0; row < height; ++row) scan(meeting, piece, first + row, &dots_[row * slots_]);
    }
  }

  std::vector<Pair> finds;

 private:
  const std::int32_t* direction_of(const Side& side, Index place) const {
    return static_cast<const std::int32_t*>(side.directions) + side.members[place] * padded_pairs_;
  }

  void fetch(const Side& side, Index place) const {
    prefetch(direction_of(side, place), pairs_);
    prefetch(side.terms + side.members[place], 1);
    if (side.limits != nullptr) prefetch(side.limits + side.members[place], 1);
  }

  void pack(const Side& right, Range places) {
    slots_ = round_up(places.size(), panel_width);
    if (slots_ > std::ssize(lower_)) {
      panels_ = Values<std::int32_t>(slots_ * padded_pairs_);
      dots_ = Values<std::int32_t>(slots_ * strip_height);
      for (std::vector<float>* each : {&lengths_, &owns_, &limits_, &lower_}) each->resize(slots_);
    }
    const auto place_of = [&](Index slot) { return std::min(places.begin + slot, places.end - 1); };
    for (Index slot = 0; slot < vector_size; ++slot) fetch(right, place_of(slot));
    for (Index slot = 0; slot < slots_; slot += vector_size) {
      std::int32_t* const into = &panels_[slot / panel_width * panel_width * padded_pairs_ + slot % panel_width];
      const std::int32_t* rows[vector_size];
      for (int lane = 0; lane < vector_size; ++lane) {
        rows[lane] = direction_of(right, place_of(slot + lane));
        if (slot + vector_size + lane < places.size()) fetch(right, place_of(slot + vector_size + lane));
      }
      for (Index pair = 0; pair < pairs_; pair += vector_size) {
        Vec<std::int32_t> turned[vector_size];
        load_transposed<std::int32_t>([&](int lane) { return rows[lane] + pair; }, turned);
        for (int i = 0; i < vector_size; ++i)
          hn::Store(turned[i], Tag<std::int32_t>(), into + (pair + i) * panel_width);
      }
    }
    for (Index slot = 0; slot < slots_; ++slot) {
      const Row row = right.members[place_of(slot)];
      lengths_[slot] = right.terms[row].length;
      owns_[slot] = slot < places.size() ? right.terms[row].own : INFINITY;
      limits_[slot] = right.limits != nullptr ? right.limits[row] : -INFINITY;
    }
  }

  HWY_NOINLINE void multiply(const std::int32_t* const* rows, const std::int32_t* panel, std::int32_t* dots) const {
    const Tag<std::int32_t> tag;
    Vec<std::int32_t> low[tile_height];
    Vec<std::int32_t> high[tile_height];
    for (int r = 0; r < tile_height; ++r) low[r] = high[r] = hn::Zero(tag);
    for (Index pair = 0; pair < pairs_; ++pair, panel += panel_width) {
      const auto low_rights = hn::Load(tag, panel);
      const auto high_rights = hn::Load(tag, panel + vector_size);
      HWY_UNROLL(16)
      for (int r = 0; r < tile_height; ++r) {
        std::int32_t two = 0;
        std::memcpy(&two, rows[r] + pair, sizeof two);
        const auto left = hn::Set(tag, two);
        low[r] = add_pair_products(low[r], left, low_rights);
        high[r] = add_pair_products(high[r], left, high_rights);
      }
    }
    const Index pitch = slots_;
    HWY_UNROLL(16)
    for (int r = 0; r < tile_height; ++r) {
      hn::Store(low[r], tag, dots + r * pitch);
      hn::Store(high[r], tag, dots + r * pitch + vector_size);
    }
  }

  /// The least limit in each of some classes of slots is that of a different row, so enough lie within the result.
  float survey(Bound bound, Terms own, int wanted) {
    const Index classes = std::min(slots_, round_up(Index{4} * wanted, vector_size));
    if (classes < wanted) return no_limit;
    least_.assign(classes, no_limit);
    float* __restrict const least = least_.data();
    for (Index first = 0; first < slots_; first += classes) {
      const Index count = std::min(classes, slots_ - first);
      for (Index at = 0; at < count; ++at) {
        const float limit = bound.limit(lower_[first + at], own, Terms{lengths_[first + at], 0});
        least[at] = limit < least[at] ? limit : least[at];
      }
    }
    std::nth_element(least, least + wanted - 1, least + classes);
    return least[wanted - 1];
  }

  void scan(const Meeting& meeting, const Job& piece, Index place, const std::int32_t* dots) {
    const Row row = meeting.left.members[place];
    const Terms own = meeting.left.terms[row];
    const Bound bound = meeting.bound;
    float* __restrict const lower = lower_.data();
    for (Index slot = 0; slot < slots_; ++slot)
      lower[slot] = bound.lower(static_cast<float>(dots[slot]), own, Terms{lengths_[slot], owns_[slot]});
    const Tag<float> tag;
    const auto limit = hn::Set(
        tag, std::min(meeting.left.limits[row], meeting.survey > 0 ? survey(bound, own, meeting.survey) : no_limit));
    for (Index first = 0; first < slots_; first += vector_size) {
      if (piece.right.begin + first + vector_size - 1 - place <= piece.diagonal) continue;
      const auto passes = hn::Le(hn::LoadU(tag, lower + first), hn::Max(limit, hn::LoadU(tag, &limits_[first])));
      if (hn::AllFalse(tag, passes)) continue;
      std::uint64_t bits = 0;
      hn::StoreMaskBits(tag, passes, reinterpret_cast<std::uint8_t*>(&bits));
      for (; bits != 0; bits &= bits - 1) {
        const Index other = piece.right.begin + first + std::countr_zero(bits);
        if (meeting.allows(piece, place, other)) finds.push_back(Pair{Edge{row, meeting.right.members[other]}, 0});
      }
    }
  }

  /// Of columns.
  Index pairs_;
  Index padded_pairs_;
  Index slots_ = 0;
  /// [panel, pair, slot in the panel]
  Values<std::int32_t> panels_;
  /// [row of the strip, slot]
  Values<std::int32_t> dots_;
  std::vector<float> lengths_;
  std::vector<float> owns_;
  std::vector<float> limits_;
  std::vector<float> lower_;
  std::vector<float> least_;
};

class CpuFilter final : public PairFilter {
 public:
  explicit CpuFilter(Index columns) : columns_(columns), width_(static_cast<int>(round_up(columns, panel_width))) {
    for (int thread = 0; thread < thread_count(); ++thread) workers_.emplace_back(columns, width_);
  }

  /// Rounding moves a direction by up to half a unit in each column.
  Rounding rounding() const override {
    const float moved = 0.5F * std::sqrt(static_cast<float>(columns_)) / common_length + 0x1p-21F;
    return {Rounding::Type::int16, common_length, width_, 1.05F * moved * (2 + moved)};
  }

  void start(const Meeting& meeting, const std::vector<Job>& jobs) override {
    meeting_ = meeting;
    // A piece's panels stay in a core's own cache, unless a survey needs to see more at once.
    const Index bytes = meeting.survey > 0 ? 4 << 20 : 1 << 18;
    const Index width = std::clamp<Index>(bytes / (Index{2} * width_) / 32 * 32, 32, meeting.survey > 0 ? 4096 : 512);
    for (Index height = Index{16} * strip_height; height >= strip_height; height /= 2) {
      pieces_ = cut_jobs(jobs, height, width);
      if (std::ssize(pieces_) >= Index{4} * thread_count()) break;
    }
    done_ = 0;
  }

  bool has_more() const override { return done_ < std::ssize(pieces_); }

  std::span<Pair> advance() override {
    constexpr Index most_finds = 1 << 16;
    constexpr Index most_operations = 2e10;
    std::atomic<Index> next = done_;
    std::atomic<Index> finds = 0;
    std::atomic<Index> operations = 0;
    const auto threads = std::ssize(workers_);
    for_each_block("quinkit::neighbors::filter_pairs", threads, 1, [&](Range item, int) {
      Worker& worker = workers_[item.begin];
      worker.finds.clear();
      while (finds < threads * most_finds && operations < threads * most_operations) {
        const Index number = next++;
        if (number >= std::ssize(pieces_)) break;
        const Job& piece = pieces_[number];
        operations += piece.left.size() * piece.right.size() * (columns_ + 32);
        const Index before = std::ssize(worker.finds);
        worker.run(meeting_, piece);
        finds += std::ssize(worker.finds) - before;
      }
    });
    done_ = next;
    finds_.clear();
    for (const Worker& worker : workers_) finds_.insert(finds_.end(), worker.finds.begin(), worker.finds.end());
    return finds_;
  }

 private:
  Index columns_;
  int width_;
  std::vector<Worker> workers_;
  Meeting meeting_{};
  std::vector<Job> pieces_;
  Index done_ = 0;
  std::vector<Pair> finds_;
};

}  // namespace

std::unique_ptr<PairFilter> make_cpu_filter(Index columns) { return std::make_unique<CpuFilter>(columns); }

}  // namespace quinkit::neighbors::dense
