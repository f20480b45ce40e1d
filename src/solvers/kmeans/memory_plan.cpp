#include "solvers/kmeans/memory_plan.hpp"

#include "core/kokkos.hpp"
#include "core/threads.hpp"
#include "solvers/kmeans/distance.hpp"
#include "solvers/kmeans/pass_log.hpp"

namespace quinkit::kmeans {
namespace {

constexpr bool on_gpu = !is_host<Device>;

/// Labels, distances and seeds for each row.
double bytes_for_rows(const Options& options, RowsSize size) {
  const Index each = 16 + 3 * size.value_bytes + (options.metric == Metric::cosine ? 16 : 0) +
                     (options.covariances ? 20 : 0) + (options.init == Init::plus_plus ? 12 * size.value_bytes : 0);
  return static_cast<double>(size.rows) * static_cast<double>(each);
}

/// For each value of a centroid its fixed-point sums, its mean and its copies.
double bytes_for_centroids(const Options& options, RowsSize size) {
  const double values = static_cast<double>(options.k) * static_cast<double>(size.columns + 1);
  const double sums = 8.0 * (size.value_bytes > 4 ? 6 : 4) + 8;
  // Half of each matrix in two limbs, a copy of that and the result.
  const double covariances = options.covariances ? 24 * values * static_cast<double>(size.columns) : 0;
  return values * (sums * (options.scores || options.covariances ? 2 : 1) + 8 * static_cast<double>(size.value_bytes)) +
         covariances;
}

/// The rows that are picked out at once: the candidates of k-means||, or those of the silhouette.
double bytes_for_picked_rows(const Options& options, RowsSize size) {
  const Index picked = std::max(3 * options.k + 1500, options.scores ? options.silhouette_rows : 0);
  return 2 * static_cast<double>(std::min(picked, size.rows)) * static_cast<double>(size.columns * size.value_bytes);
}

/// A GPU's filter has the rows in float16.
Index filter_bytes_per_row(RowsSize size) {
  return !on_gpu ? 0 : size.columns > distance_lanes ? 2 * round_up(size.columns, 64) + 24 : 8;
}

Index wanted_bound_bytes(const Options& options, RowsSize size) {
  return on_gpu ? 0 : std::min(ample_bound_bytes(size), size.rows * (options.k / 4 + 8));
}

/// The copies of small sums, and the kernels' own buffers.
double scratch_bytes(const Options& options) {
  return on_gpu ? (options.kernel == Kernel::tuned ? 1e8 : 4e8) : 2e7 + 1e6 * thread_count();
}

}  // namespace

double working_bytes(const Options& options, RowsSize size) {
  const Index fitted = options.fit_rows > 0 ? std::min(options.fit_rows, size.rows) : 0;
  return static_cast<double>(size.rows * filter_bytes_per_row(size) + wanted_bound_bytes(options, size) +
                             fitted * size.columns * size.value_bytes) +
         bytes_for_rows(options, size) + bytes_for_centroids(options, size) + bytes_for_picked_rows(options, size);
}

double sparse_working_bytes(const Options& options, RowsSize size) {
  const double drawn =
      4 * static_cast<double>(std::min<Index>(2 * options.k + 8, 256) * size.columns * size.value_bytes);
  return bytes_for_rows(options, size) + 57 * static_cast<double>(size.rows) + bytes_for_centroids(options, size) +
         drawn;
}

BlockPlan plan_blocks(const Options& options, RowsSize size, double bytes, bool trains) {
  const Index wide_row = size.columns * size.value_bytes;
  const Index stored_row = size.columns * size.stored_bytes;
  const double ample_block = on_gpu ? 512e6 : 8e6 * thread_count();
  BlockPlan plan;
  const double least_block = std::min(1e6, static_cast<double>(size.rows * wide_row) / 20);
  plan.block_rows = static_cast<Index>(std::clamp(bytes / 20, least_block, ample_block)) / wide_row;
  // A GPU's multiprocessors take tiles of 128 rows in waves, and the last wave should be full.
  const Index wave = on_gpu ? std::max(Device().concurrency() / 16, 1) : 1;
  if (plan.block_rows > wave) plan.block_rows -= plan.block_rows % wave;
  plan.block_rows = std::max<Index>(1, std::min(plan.block_rows, size.rows));

  const Index buffers = 2 * stored_row + (stored_row < wide_row ? wide_row : 0) + filter_bytes_per_row(size);
  const Index logged = on_gpu ? 0 : (trains ? PassLog::most_passes : 1) * Index{sizeof(Label)};
  plan.least_bytes = static_cast<double>(plan.block_rows * buffers + size.rows * (logged + 8)) +
                     bytes_for_rows(options, size) + bytes_for_centroids(options, size) +
                     bytes_for_picked_rows(options, size) + scratch_bytes(options);
  plan.spare_bytes = std::max(0.0, bytes - plan.least_bytes);
  if (!trains) return plan;
  plan.bound_bytes =
      static_cast<Index>(std::min(plan.spare_bytes, static_cast<double>(wanted_bound_bytes(options, size))));
  const double for_rows = plan.spare_bytes - static_cast<double>(plan.bound_bytes);
  const auto blocks = static_cast<double>(divide_up(size.rows, plan.block_rows));
  plan.resident_blocks =
      static_cast<Index>(std::min(blocks, for_rows / static_cast<double>(plan.block_rows * stored_row)));
  return plan;
}

}  // namespace quinkit::kmeans
