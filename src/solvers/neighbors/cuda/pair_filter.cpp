// Cuts jobs into pieces, and launches kernels until all are done.

#include "core/gpu_array.hpp"
#include "solvers/neighbors/cuda/pair_tiles.hpp"
#include "solvers/neighbors/cuda/small_pieces.hpp"

namespace quinkit::neighbors::dense {
namespace {

using namespace cuda;

/// Well clear of both ends of float16's range.
constexpr float common_length = 4096;

template <class Shared>
class CudaFilter final : public PairFilter {
 public:
  CudaFilter(Index columns, Index rows)
      : width_(static_cast<int>(round_up(columns, tile_depth))),
        finds_(std::clamp<Index>(8 * rows, Index{8} * tile_pairs, 1 << 24)),
        counters_(1) {}

  /// Each direction moves by half a last place. Tensor cores truncate as they add: at most a last place for each
  /// product and each partial sum.
  Rounding rounding() const override {
    return {Rounding::Type::float16, common_length, width_,
            1.05F * (0x1p-10F + 0x1p-24F * 2.5F * static_cast<float>(width_))};
  }

  void start(const Meeting& meeting, const std::vector<Job>& jobs) override {
    meeting_ = meeting;
    are_small_ = meeting.survey == 0 &&
                 std::ranges::all_of(jobs, [](const Job& job) { return job.right.size() <= 3 * small_side; });
    pieces_.assign(are_small_ ? cut_jobs(jobs, small_side, small_side)
                              : cut_jobs(jobs, tile_rows, Shared::max_right_rows));
    progress_.resize(pieces_.size());
    check_cuda(cudaMemsetAsync(progress_.data(), 0, progress_.size() * sizeof(int), main_stream()));
    done_ = 0;
    surveyed_ = meeting.survey > 0 && meeting.survey <= tile_partners ? 0 : pieces_.size();
  }

  bool has_more() const override { return done_ < pieces_.size(); }

  std::span<Pair> advance() override {
    const Index end = std::min(pieces_.size(), done_ + (are_small_ ? 1 << 17 : std::max(1 << 10, (1 << 24) / width_)));
    while (surveyed_ < end) {
      const Index count = std::min(end - surveyed_, Index{4} * gpu_attribute(cudaDevAttrMultiProcessorCount));
      least_.resize(count * tile_pairs);
      launch(survey_pairs<Shared>, Grid{count, tile_threads, sizeof(Shared)}, launch_from(surveyed_));
      surveyed_ += count;
    }
    check_cuda(cudaMemsetAsync(counters_.data(), 0, sizeof(QueueCounts), main_stream()));
    if (are_small_) {
      launch(find_in_small_pieces, Grid{divide_up(end - done_, 4), 4 * warp_size}, launch_from(done_), end - done_);
    } else {
      launch(find_pairs<Shared>, Grid{end - done_, tile_threads, sizeof(Shared)}, launch_from(done_));
    }
    QueueCounts counters{};
    copy_in_stream(&counters, counters_.data(), 1);
    if (counters.claimed == counters.filled) done_ = end;
    return {finds_.data(), counters.filled};
  }

 private:
  Launch launch_from(Index first) const {
    return {meeting_,
            width_,
            pieces_.data() + first,
            progress_.data() + first,
            counters_.data(),
            finds_.data(),
            static_cast<unsigned long long>(finds_.size()),
            least_.data()};
  }

  int width_;
  GpuArray<Pair> finds_;
  GpuArray<QueueCounts> counters_;
  Meeting meeting_{};
  GpuArray<Job> pieces_;
  GpuArray<int> progress_;
  GpuArray<float> least_;
  bool are_small_ = false;
  Index done_ = 0;
  Index surveyed_ = 0;
};

}  // namespace

std::unique_ptr<PairFilter> make_cuda_filter(Index columns, Index rows) {
  using Large = Staged<3, 4096>;
  using Medium = Staged<2, 2048>;
  using Small = Staged<2, 0>;
  static_assert(sizeof(Small) <= 99 * 1024);
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, find_pairs<Small>));
  if (attributes.ptxVersion < 80) return nullptr;
  const auto bytes = static_cast<std::size_t>(get_max_shared_bytes());
  if (bytes >= sizeof(Large)) return std::make_unique<CudaFilter<Large>>(columns, rows);
  if (bytes >= sizeof(Medium)) return std::make_unique<CudaFilter<Medium>>(columns, rows);
  if (bytes >= sizeof(Small)) return std::make_unique<CudaFilter<Small>>(columns, rows);
  return nullptr;
}

}  // namespace quinkit::neighbors::dense
