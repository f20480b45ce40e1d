// Yinyang's bounds (Ding, Zhao, Shen, Musuvathi and Mytkowicz, 2015) around a register-blocked integer kernel.
//
// A group is one or more panels of centroids. Each row keeps, in scaled units, a lower bound on its distance to each
// group's centroids other than its own, and a reach beyond which no centroid can beat its own. Only the groups within
// reach go through the filter, and only the centroids that pass it get the defined distance.

#include <cfloat>

#include "core/prefetch.hpp"
#include "core/threads.hpp"
#include "solvers/kmeans/cpu/assigners.hpp"
#include "solvers/kmeans/cpu/distance.hpp"
#include "solvers/kmeans/cpu/panels.hpp"

namespace quinkit::kmeans::cpu {
namespace {

constexpr float round_upward = 1 + 4 * float_rounding;
constexpr float round_downward = 1 - 4 * float_rounding;

/// What all threads share while they label one block.
template <class T>
struct Pass {
  LocalRows<T> rows;
  const Quantizer<T>& quantizer;
  const Panels<T>& panels;
  const T* centroids;
  Label* labels;
  Index groups;
  /// For each row, its groups' lower bounds and then its reach; null if no bounds are kept.
  float* bounds;
  /// How far each centroid has moved, and the farthest of each group; empty if the rows have no bounds yet.
  std::span<const float> moves;
  std::span<const float> group_moves;

  float* bounds_of(Index row) const { return bounds != nullptr ? bounds + row * (groups + 1) : nullptr; }
  /// Groups differ by a panel at most, so that any number of them can be had.
  Index group_of(Label label) const { return panels.slot_of(label) / panel_width * groups / panels.count(); }
  Index first_panel_of(Index group) const { return divide_up(group * panels.count(), groups); }

  float reach_of(T squared) const {
    const FilterBound<T>& bound = quantizer.bound();
    return (1 + 2 * bound.relative) * std::sqrt(bound.scaled(squared)) + 4 * std::sqrt(bound.floor);
  }

  /// From a defined squared distance, a lower bound on the true one.
  float squared_lower_bound(T squared) const {
    const FilterBound<T>& bound = quantizer.bound();
    return (1 - bound.relative) * bound.scaled(squared) - bound.floor;
  }

  /// A row's reach and the least of its lower bounds, once they allow for the centroids' moves.
  template <bool Stores>
  std::pair<float, float> loosen(Index row) const {
    float* __restrict own = bounds_of(row);
    const float reach = (own[groups] + moves[labels[row]]) * round_upward;
    if (Stores) own[groups] = reach;
    const Tag<float> tag;
    const float* __restrict losses = group_moves.data();
    auto least = hn::Set(tag, INFINITY);
    Index group = 0;
    for (; group + lanes<float> <= groups; group += lanes<float>) {
      const auto lower =
          hn::Mul(hn::Sub(hn::LoadU(tag, own + group), hn::LoadU(tag, losses + group)), hn::Set(tag, round_downward));
      if (Stores) hn::StoreU(lower, tag, own + group);
      least = hn::Min(least, lower);
    }
    float nearest_other = group > 0 ? hn::GetLane(hn::MinOfLanes(tag, least)) : INFINITY;
    for (; group < groups; ++group) {
      const float lower = (own[group] - losses[group]) * round_downward;
      if (Stores) own[group] = lower;
      nearest_other = std::min(nearest_other, lower);
    }
    return {reach, nearest_other};
  }
};

float root_of(float squared) { return std::sqrt(std::max(squared, 0.0F)); }

/// One thread's rows whose label is in doubt. They are quantized as they come, and meet the panels a batch at a time.
template <class T>
class Batch {
 public:
  explicit Batch(const Quantizer<T>& quantizer)
      : pitch_(round_up(2 * quantizer.padded_pairs(), 32) | 32),  // an odd number of cache lines spreads the rows
        capacity_(std::clamp<Index>(cache_bytes / (2 * pitch_), tile_height, 40 * tile_height)),
        integers_(capacity_ * pitch_),
        scratch_(pitch_),
        listed_(capacity_ + 1) {}

  void label_rows(const Pass<T>& pass, Range rows) {
    pass_ = &pass;
    unproven_.clear();
    for (Index row = rows.begin; row < rows.end; ++row) {
      const auto [reach, nearest_other] = pass.moves.empty() ? std::pair(0.0F, 0.0F) : pass.template loosen<true>(row);
      if (nearest_other <= reach) unproven_.emplace_back(row, nearest_other);
    }
    const Index columns = pass.rows.columns;
    const Index ahead = divide_up(256, columns);
    for (Index i = 0; i < std::ssize(unproven_); ++i) {
      if (i + ahead < std::ssize(unproven_)) prefetch(pass.rows.values + unproven_[i + ahead].first * columns, columns);
      consider(unproven_[i].first, unproven_[i].second);
      if (std::ssize(open_) == capacity_) settle_batch();
    }
    settle_batch();
  }

 private:
  static constexpr Index cache_bytes = Index{384} << 10;

  struct OpenRow {
    Index row;
    const T* values;
    float* bounds;
    Nearest<T> nearest;
    float reach = INFINITY;
    float length = 0;
    /// The row's own part of the filter's bound, and the most that the rest may be for a centroid to pass.
    float own_term = 0;
    float limit = FLT_MAX;
    /// The least squared bound so far within the group in hand.
    float least = INFINITY;
  };

  T distance(const OpenRow& open, Label label) const {
    const Index columns = pass_->rows.columns;
    return cpu::squared_distance(open.values, pass_->centroids + label * columns, columns);
  }

  void consider(Index row, float nearest_other) {
    const Pass<T>& pass = *pass_;
    float* bounds = pass.bounds_of(row);
    OpenRow open{row, pass.rows.values + row * pass.rows.columns, bounds};
    if (bounds != nullptr && pass.moves.empty()) std::fill_n(bounds, pass.groups, 0.0F);
    if (bounds != nullptr && !pass.moves.empty()) {
      const Label label = pass.labels[row];
      open.nearest = {distance(open, label), label};
      bounds[pass.groups] = pass.reach_of(open.nearest.distance);
      if (nearest_other > bounds[pass.groups]) return;
    }
    const FilterBound<T>& bound = pass.quantizer.bound();
    open.length = pass.quantizer.quantize(open.values, scratch_.data(), &integers_[std::ssize(open_) * pitch_]);
    open.own_term = bound.own_term(open.length) - bound.floor;
    if (open.nearest.label >= 0) tighten(open);
    open_.push_back(open);
  }

  void tighten(OpenRow& open) const {
    open.reach = pass_->reach_of(open.nearest.distance);
    open.limit = pass_->quantizer.bound().scaled(open.nearest.distance) - open.own_term;
  }

  void settle_batch() {
    const Pass<T>& pass = *pass_;
    for (Index group = 0; group < pass.groups; ++group) {
      int count = 0;
      for (int i = 0; i < std::ssize(open_); ++i) {
        listed_[count] = i;
        count += pass.bounds == nullptr || open_[i].bounds[group] <= open_[i].reach ? 1 : 0;
      }
      for (Index panel = pass.first_panel_of(group), end = pass.first_panel_of(group + 1); panel < end; ++panel)
        filter<tile_height>(group, panel, 0, count);
      for (int i = 0; i < count && pass.bounds != nullptr; ++i) {
        OpenRow& open = open_[listed_[i]];
        open.bounds[group] = root_of(std::exchange(open.least, INFINITY));
      }
    }
    for (const OpenRow& open : open_) {
      pass.labels[open.row] = open.nearest.label;
      if (open.bounds != nullptr) open.bounds[pass.groups] = open.reach;
    }
    open_.clear();
  }

  /// Takes the listed rows in tiles of `Height`, and what is left in lower tiles.
  template <int Height>
  void filter(Index group, Index panel, int first, int end) {
    for (; first + Height <= end; first += Height) {
      const std::int16_t* rows[Height];
      float lengths[Height];
      alignas(64) float lower[Height][panel_width];
      for (int r = 0; r < Height; ++r) {
        rows[r] = &integers_[listed_[first + r] * pitch_];
        lengths[r] = open_[listed_[first + r]].length;
      }
      pass_->panels.template lower_bounds<Height>(panel, rows, lengths, lower);
      for (int r = 0; r < Height; ++r) {
        OpenRow& open = open_[listed_[first + r]];
        float least = least_of(lower[r]);
        if (least <= open.limit) least = settle(open, group, panel, lower[r]);
        open.least = std::min(open.least, least + open.own_term);
      }
    }
    if constexpr (Height > 1) filter<Height / 2>(group, panel, first, end);
  }

  static float least_of(const float* lower) {
    const Tag<float> tag;
    return hn::GetLane(hn::MinOfLanes(tag, hn::Min(hn::Load(tag, lower), hn::Load(tag, lower + lanes<float>))));
  }

  /// Takes the defined distance to each centroid that passed, the likeliest first. Returns the least bound of the rest.
  HWY_NOINLINE float settle(OpenRow& open, Index group, Index panel, const float* lower) const {
    const Tag<float> tag;
    auto left = hn::Load(tag, lower);
    auto right = hn::Load(tag, lower + lanes<float>);
    while (true) {
      const auto least = hn::MinOfLanes(tag, hn::Min(left, right));
      if (hn::GetLane(least) > open.limit) return hn::GetLane(least);
      const auto in_left = hn::FindFirstTrue(tag, hn::Eq(left, least));
      const auto lane = in_left >= 0 ? in_left : lanes<float> + hn::FindFirstTrue(tag, hn::Eq(right, least));
      const auto taken = hn::Set(tag, static_cast<float>(lane));
      left = hn::IfThenElse(hn::Eq(hn::Iota(tag, 0), taken), hn::Set(tag, INFINITY), left);
      right = hn::IfThenElse(hn::Eq(hn::Iota(tag, lanes<float>), taken), hn::Set(tag, INFINITY), right);
      const Label label = pass_->panels.label_in(panel * panel_width + lane);
      if (label != open.nearest.label) compete(open, group, {distance(open, label), label});
    }
  }

  /// The loser becomes one of the others, so its group's bound must cover it.
  void compete(OpenRow& open, Index group, Nearest<T> loser) const {
    if (open.nearest.is_beaten_by(loser.distance, loser.label)) {
      std::swap(open.nearest, loser);
      tighten(open);
    }
    if (loser.label < 0 || open.bounds == nullptr) return;
    const float lower = pass_->squared_lower_bound(loser.distance);
    const Index its_group = pass_->group_of(loser.label);
    if (its_group == group) {
      open.least = std::min(open.least, lower);
    } else {
      open.bounds[its_group] = std::min(open.bounds[its_group], root_of(lower));
    }
  }

  const Pass<T>* pass_ = nullptr;
  Index pitch_;
  Index capacity_;
  Values<std::int16_t> integers_;
  Values<float> scratch_;
  /// Rows whose loosened bounds prove nothing, and the least of each one's lower bounds.
  std::vector<std::pair<Index, float>> unproven_;
  std::vector<OpenRow> open_;
  std::vector<int> listed_;
};

template <class T>
class GroupedAssigner final : public Assigner<T> {
 public:
  explicit GroupedAssigner(const AssignerInput<T>& input)
      : rows_(input.rows),
        columns_(input.columns),
        affordable_groups_(std::max<Index>(1, input.bound_bytes / (Index{sizeof(float)} * rows_) - 1)),
        quantizer_(input),
        batches_(thread_count()) {}

  void start_pass(const T* centroids, Index count, Series series) override {
    centroids_ = centroids;
    keeps_bounds_ = series != Series::single;
    if (series != Series::next) panels_.arrange(centroids, count, columns_, keeps_bounds_);
    panels_.pack(centroids, columns_, quantizer_);
    groups_ = keeps_bounds_ ? std::min(affordable_groups_, panels_.count()) : 1;
    if (series != Series::next) bounds_ = Values<float>();  // before the new ones take room
    if (series == Series::first) bounds_ = Values<float>(rows_ * (groups_ + 1));
    if (series == Series::next) measure_moves();
    if (keeps_bounds_) previous_.assign(centroids, centroids + count * columns_);
  }

  bool mark_open(const LabelBlock<T>& block, std::uint8_t* marks) const override {
    const Pass<T> pass = pass_over(block);
    for_each_block("quinkit::kmeans::mark_open", block.rows.rows, 2048, [&](Range rows, int) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        const auto [reach, nearest_other] = pass.template loosen<false>(row);
        marks[row] = nearest_other <= reach ? 1 : 0;
      }
    });
    return true;
  }

  void assign(const LabelBlock<T>& block) override {
    const Pass<T> pass = pass_over(block);
    // A streamed block ends with all threads waiting for the last chunk.
    const Index chunk =
        std::clamp<Index>(block.rows.rows / (Index{32} * thread_count() * tile_height), 20, 160) * tile_height;
    for_each_block("quinkit::kmeans::assign_grouped", block.rows.rows, chunk, [&](Range rows, int thread) {
      if (!batches_[thread]) batches_[thread] = std::make_unique<Batch<T>>(quantizer_);
      batches_[thread]->label_rows(pass, rows);
    });
  }

 private:
  Pass<T> pass_over(const LabelBlock<T>& block) const {
    float* const bounds = keeps_bounds_ ? bounds_.data() + block.first * (groups_ + 1) : nullptr;
    Pass<T> pass{block.rows, quantizer_, panels_, centroids_, block.labels, groups_, bounds};
    if (block.has_bounds) std::tie(pass.moves, pass.group_moves) = std::tie(moves_, group_moves_);
    return pass;
  }

  void measure_moves() {
    const Pass<T> pass = pass_over({});
    moves_.clear();
    group_moves_.assign(groups_, 0);
    for (Label label = 0; label < panels_.centroids(); ++label) {
      const float move =
          pass.reach_of(cpu::squared_distance(&previous_[label * columns_], centroids_ + label * columns_, columns_));
      moves_.push_back(move);
      group_moves_[pass.group_of(label)] = std::max(group_moves_[pass.group_of(label)], move);
    }
  }

  Index rows_;
  Index columns_;
  Index affordable_groups_;
  Quantizer<T> quantizer_;
  Panels<T> panels_;
  const T* centroids_ = nullptr;
  std::vector<T> previous_;
  bool keeps_bounds_ = false;
  Index groups_ = 0;
  std::vector<float> moves_;
  std::vector<float> group_moves_;
  Values<float> bounds_;
  std::vector<std::unique_ptr<Batch<T>>> batches_;
};

}  // namespace

template <class T>
std::unique_ptr<Assigner<T>> make_grouped_assigner(const AssignerInput<T>& input) {
  return std::make_unique<GroupedAssigner<T>>(input);
}

template std::unique_ptr<Assigner<float>> make_grouped_assigner(const AssignerInput<float>&);
template std::unique_ptr<Assigner<double>> make_grouped_assigner(const AssignerInput<double>&);

}  // namespace quinkit::kmeans::cpu
