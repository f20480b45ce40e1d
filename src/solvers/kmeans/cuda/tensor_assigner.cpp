#include "core/gpu_array.hpp"
#include "solvers/kmeans/cuda/kernels.hpp"
#include "solvers/kmeans/cuda/rounding.hpp"
#include "solvers/kmeans/cuda/tensor_filter.hpp"

namespace quinkit::kmeans::cuda {
namespace {

Halves halves_of(const GpuArray<__half>& values, int width) { return {values.data(), values.size() / width}; }

template <class T>
class TensorAssigner final : public Assigner<T> {
 public:
  explicit TensorAssigner(const AssignerInput<T>& input)
      : columns_(input.columns),
        block_rows_(input.block_rows),
        keeps_rounded_rows_(input.block_rows >= input.rows),
        width_(static_cast<int>(round_up(columns_, tile_depth))),
        bound_(columns_, input.magnitude, place_error),
        centre_(input.centre),
        counters_(1),
        deep_pipeline_(get_max_shared_bytes() >= 3 * stage_bytes + 2048) {}

  void start_pass(const T* centroids, Index count, Series /*series*/) override {
    centroids_ = centroids;
    tiles_ = divide_up(count, tile_centroids);
    const Index slots = tiles_ * tile_centroids;
    if (centroid_terms_.size() < slots) {
      centroid_halves_.resize(slots * width_);
      centroid_terms_.resize(slots);
      constexpr Index most_marks = Index{1} << 25;
      const Index marked_rows =
          round_up(std::clamp<Index>(most_marks / (tiles_ * row_sharers), 1, block_rows_), tile_rows);
      marks_.resize(marked_rows * tiles_ * row_sharers);
    }
    check_cuda(cudaMemsetAsync(counters_.data(), 0, sizeof(Counters), main_stream()));
    launch(round_centroids<T>, warp_each(slots), LocalRows<T>{centroids, count, columns_}, centre_.data(), bound_,
           width_, halves_of(centroid_halves_, width_), centroid_terms_.data(), counters_.data());
  }

  void assign(const LabelBlock<T>& block) override {
    const LocalRows<T>& rows = block.rows;
    Label* const labels = block.labels;
    const Filter<T> filter = prepare_filter(block);
    if (has_warpgroups_) {
      rank_on_hopper(filter, labels);
      launch(settle_duels<T>, warp_each(std::min<Index>(rows.rows, 1 << 15)), filter, rows, centroids_, labels);
    } else {
      launch(deep_pipeline_ ? find_best_two<T, 3> : find_best_two<T, 2>, tiles_for(rows.rows), filter, labels);
    }

    Counters counters{};
    copy_in_stream(&counters, counters_.data(), 1);
    const auto doubts = static_cast<Index>(counters.doubts);
    const Index batch = marks_.size() / (filter.tiles * row_sharers) / tile_rows * tile_rows;
    for (Index first = 0; first < doubts; first += batch) {
      const Range some{first, std::min(doubts, first + batch)};
      launch(deep_pipeline_ ? mark_candidates<T, 3> : mark_candidates<T, 2>, tiles_for(some.size()), filter, some,
             marks_.data());
      launch(settle_doubts<T>, {divide_up(some.size() * distance_lanes, Grid().threads)}, filter, some, marks_.data(),
             rows, centroids_, labels);
    }
  }

 private:
  static Grid warp_each(Index vectors) { return {divide_up(vectors * warp_size, Grid().threads)}; }
  Grid tiles_for(Index rows) const {
    return {divide_up(rows, tile_rows), tile_threads, (deep_pipeline_ ? 3 : 2) * stage_bytes};
  }

  Filter<T> prepare_filter(const LabelBlock<T>& block) {
    if (!keeps_rounded_rows_ || row_halves_.size() == 0) {
      row_halves_.resize(round_up(block_rows_, tile_rows) * width_);
      row_roundings_.resize(block_rows_);
      doubts_.resize(block_rows_);
      launch(round_rows<T>, warp_each(round_up(block.rows.rows, tile_rows)), block.rows, centre_.data(), bound_, width_,
             halves_of(row_halves_, width_), row_roundings_.data());
    }
    if (block.first > 0)
      check_cuda(cudaMemsetAsync(counters_.data(), 0, offsetof(Counters, largest_centroid_error), main_stream()));
    return {bound_,
            width_,
            block.rows.rows,
            halves_of(row_halves_, width_),
            row_roundings_.data(),
            static_cast<int>(tiles_),
            halves_of(centroid_halves_, width_),
            centroid_terms_.data(),
            counters_.data(),
            doubts_.data()};
  }

  Index columns_;
  Index block_rows_;
  bool keeps_rounded_rows_;
  int width_;
  FilterBound<T> bound_;
  GpuArray<T> centre_;
  GpuArray<__half> row_halves_;
  GpuArray<Rounding> row_roundings_;
  GpuArray<Doubt> doubts_;
  GpuArray<Counters> counters_;
  bool deep_pipeline_;
  bool has_warpgroups_ = has_warpgroups();
  const T* centroids_ = nullptr;
  Index tiles_ = 0;
  GpuArray<__half> centroid_halves_;
  GpuArray<CentroidTerms> centroid_terms_;
  GpuArray<std::uint16_t> marks_;
};

}  // namespace

bool has_tensor_filter() {
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, round_rows<float>));
  return attributes.ptxVersion >= 80;
}

template <class T>
std::unique_ptr<Assigner<T>> make_tensor_assigner(const AssignerInput<T>& input) {
  return std::make_unique<TensorAssigner<T>>(input);
}

template std::unique_ptr<Assigner<float>> make_tensor_assigner(const AssignerInput<float>&);
template std::unique_ptr<Assigner<double>> make_tensor_assigner(const AssignerInput<double>&);

}  // namespace quinkit::kmeans::cuda
