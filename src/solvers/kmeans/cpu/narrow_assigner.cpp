#include <utility>

#include "core/prefetch.hpp"
#include "core/simd.hpp"
#include "core/threads.hpp"
#include "solvers/kmeans/cpu/assigners.hpp"
#include "solvers/kmeans/margin.hpp"

namespace quinkit::kmeans::cpu {
namespace {

template <class T>
class NarrowAssigner final : public Assigner<T> {
 public:
  explicit NarrowAssigner(const AssignerInput<T>& input) : rows_(input.rows), columns_(input.columns) {}

  void start_pass(const T* centroids, Index count, Series series) override {
    const std::vector<T> before = std::exchange(centroids_, {centroids, centroids + count * columns_});
    keeps_margins_ = series != Series::single;
    if (series == Series::next) losses_ = margin_losses(before, centroids_, columns_);
    if (series != Series::next) margins_ = Values<T>(keeps_margins_ ? rows_ : 0);
  }

  bool mark_open(const LabelBlock<T>& some, std::uint8_t* marks) const override {
    for_each_block("quinkit::kmeans::mark_open", some.rows.rows, 8 * block_rows, [&](Range block, int) {
      for (Index row = block.begin; row < block.end; ++row)
        marks[row] = margin_after(margins_[some.first + row], losses_[some.labels[row]]) > 0 ? 0 : 1;
    });
    return true;
  }

  void assign(const LabelBlock<T>& some) override {
    for_each_block("quinkit::kmeans::assign_narrow", some.rows.rows, block_rows, [&](Range block, int) {
      T* margins = keeps_margins_ ? margins_.data() + some.first + block.begin : nullptr;
      int open[block_rows + 2 * tile_rows];
      int size = static_cast<int>(block.size());
      if (some.has_bounds) {
        size = list_open_rows(size, some.labels + block.begin, losses_.data(), margins, open);
      } else {
        for (int i = 0; i < size; ++i) open[i] = i;
      }
      if (size > 0) std::fill_n(open + size, 2 * tile_rows, open[size - 1]);
      for (int first = 0; first < size; first += tile_rows) {
        label_tile(some.rows.values + block.begin * columns_, open + first, some.labels + block.begin, margins);
      }
    });
  }

 private:
  static constexpr int block_rows = 4096;
  /// Enough independent chains to hide the latency of a multiply-add, as far as the registers go.
  static constexpr int vectors = vector_bytes == 64 ? 4 : 3;
  static constexpr int tile_rows = vectors * lanes<T>;

  /// The rows whose margin is used up.
  static int list_open_rows(int size, const Label* __restrict labels, const T* __restrict losses, T* __restrict margins,
                            int* __restrict open) {
    for (int i = 0; i < size; ++i) margins[i] = margin_after(margins[i], losses[labels[i]]);
    int count = 0;
    int i = 0;
    if constexpr (std::is_same_v<T, float>) {
      const Tag<T> tag;
      const Tag<int> integers;
      for (; i + lanes<T> <= size; i += lanes<T>) {
        const auto is_open = hn::RebindMask(integers, hn::Not(hn::Gt(hn::LoadU(tag, margins + i), hn::Zero(tag))));
        count += static_cast<int>(hn::CompressStore(hn::Iota(integers, i), is_open, integers, open + count));
      }
    }
    for (; i < size; ++i) {
      open[count] = i;
      count += margins[i] > 0 ? 0 : 1;
    }
    return count;
  }

  void label_tile(const T* values, const int* rows, Label* labels, T* margins) const {
    const Index columns = columns_;
    alignas(64) T transposed[distance_lanes][tile_rows];
    transpose(values, rows, transposed);
    for (int i = tile_rows; i < 2 * tile_rows; ++i) prefetch(values + rows[i] * columns, 1);
    alignas(64) T best[tile_rows];
    alignas(64) T second[tile_rows];
    alignas(64) T nearest[tile_rows];
    best_two(transposed, best, second, nearest);
    for (int i = 0; i < tile_rows; ++i) labels[rows[i]] = static_cast<Label>(nearest[i]);
    if (margins == nullptr) return;
    for (int i = 0; i < tile_rows; ++i) best[i] = margin_of(best[i], second[i]);
    for (int i = 0; i < tile_rows; ++i) margins[rows[i]] = best[i];
  }

  void transpose(const T* values, const int* rows, T (*transposed)[tile_rows]) const {
    using Offset = hwy::MakeSigned<T>;
    const Tag<T> tag;
    alignas(64) Offset starts[tile_rows];
    for (int i = 0; i < tile_rows; ++i) starts[i] = rows[i] * static_cast<int>(columns_);
    for (int first = 0; first < tile_rows; first += lanes<T>) {
      const auto offsets = hn::Load(Tag<Offset>(), starts + first);
      for (Index column = 0; column < columns_; ++column) {
        hn::Store(hn::GatherIndex(tag, values + column, offsets), tag, transposed[column] + first);
      }
    }
  }

  void best_two(const T (*transposed)[tile_rows], T* best_out, T* second_out, T* nearest_out) const {
    const Tag<T> tag;
    const Index columns = columns_;
    Vec<T> best[vectors];
    Vec<T> second[vectors];
    Vec<T> nearest[vectors];
    for (int v = 0; v < vectors; ++v) {
      best[v] = second[v] = hn::Set(tag, std::numeric_limits<T>::infinity());
      nearest[v] = hn::Zero(tag);
    }
    auto label = hn::Zero(tag);
    for (const T* centroid = centroids_.data(); centroid != centroids_.data() + centroids_.size();
         centroid += columns) {
      Vec<T> sum[vectors];
      for (Vec<T>& each : sum) each = hn::Zero(tag);
      for (Index column = 0; column < columns; ++column) {
        const auto coordinate = hn::Set(tag, centroid[column]);
        for (int v = 0; v < vectors; ++v) {
          // The opposite sign has the same square, and lets the subtraction read memory.
          const auto difference = hn::Sub(coordinate, hn::Load(tag, transposed[column] + v * lanes<T>));
          sum[v] = fused_multiply_add(tag, difference, difference, sum[v]);
        }
      }
      for (int v = 0; v < vectors; ++v) {
        nearest[v] = hn::IfThenElse(hn::Lt(sum[v], best[v]), label, nearest[v]);
        second[v] = hn::Min(second[v], hn::Max(best[v], sum[v]));
        best[v] = hn::Min(best[v], sum[v]);
      }
      label = hn::Add(label, hn::Set(tag, 1));
    }
    for (int v = 0; v < vectors; ++v) {
      hn::Store(best[v], tag, best_out + v * lanes<T>);
      hn::Store(second[v], tag, second_out + v * lanes<T>);
      hn::Store(nearest[v], tag, nearest_out + v * lanes<T>);
    }
  }

  Index rows_;
  Index columns_;
  std::vector<T> centroids_;
  std::vector<T> losses_;
  bool keeps_margins_ = false;
  Values<T> margins_;
};

}  // namespace

template <class T>
std::unique_ptr<Assigner<T>> make_narrow_assigner(const AssignerInput<T>& input) {
  return std::make_unique<NarrowAssigner<T>>(input);
}

template std::unique_ptr<Assigner<float>> make_narrow_assigner(const AssignerInput<float>&);
template std::unique_ptr<Assigner<double>> make_narrow_assigner(const AssignerInput<double>&);

}  // namespace quinkit::kmeans::cpu
