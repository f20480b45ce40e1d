#include "tasks/kmeans/budget.hpp"

#include "core/memory.hpp"
#include "core/runtime.hpp"
#include "core/text.hpp"

namespace quinkit::kmeans {
namespace {

/// What a GPU's driver takes there for a process's context and kernels.
constexpr double driver_bytes = 650e6;

/// With a GPU the host has the rows' results, and the log of their passes.
double host_bytes_beside_gpu(RowsSize size) { return static_cast<double>(size.rows) * 48; }

}  // namespace

Budget::Budget(const SourceContext& context) : comm_(context.comm) {
  const std::optional<Index> memory = context.run != nullptr ? context.run->memory : std::nullopt;
  const std::optional<Index> gpu_memory = context.run != nullptr ? context.run->gpu_memory : std::nullopt;
  host_ = memory ? static_cast<double>(*memory) - program_bytes : static_cast<double>(free_bytes_per_rank(comm_));
  device_ = !has_gpu() ? host_ : gpu_memory ? static_cast<double>(*gpu_memory) - driver_bytes : free_gpu_bytes();
  is_given_ = has_gpu() ? gpu_memory.has_value() : memory.has_value();
}

Fit Budget::fit_of(const Options& options, RowsSize size) const {
  bool on_device = size.stored() + working_bytes(options, size) <= device_;
  if (size.stored_bytes < size.value_bytes) {
    const BlockPlan plan = plan_blocks(options, size, device_, true);
    on_device = plan.resident_blocks * plan.block_rows >= size.rows;
  }
  return has_gpu() ? Fit{size.stored() + host_bytes_beside_gpu(size) <= host_, on_device} : Fit{on_device, false};
}

double Budget::for_stream(const Options& options, const RowStream& stream, const std::string& what) const {
  const RowsSize size = size_of(stream);
  // Of what is merely free, some is left for others and for the system's cache of the file.
  const double bytes = (is_given_ ? 1 : 0.85) * device_ - (stream.held != nullptr && !has_gpu() ? size.stored() : 0);
  const double least = plan_blocks(options, size, bytes, true).least_bytes;
  require_device_memory(comm_, least, what);
  warn_if_beyond(least, what, "even with its rows streamed");
  return bytes;
}

void Budget::check_sparse(const Settings& stage, const Options& options, RowsSize size, Index entries) const {
  constexpr const char* remedy =
      "choose a smaller k, or keep only the commonest features with 'max_features' in 'data'";
  const double values = static_cast<double>(options.k) * static_cast<double>(size.columns);
  const std::string what =
      fmt::format("{} of {} each", counted(options.k, "centroid"), counted(size.columns, "feature"));
  if (values > most_centroid_values) {
    stage.refuse_key("k", fmt::format("{} would have {:.3g} values, and the limit is {:.3g}; {}", what, values,
                                      double{most_centroid_values}, remedy));
  }
  constexpr double trifle = 50e6;
  const double for_centroids = sparse_working_bytes(options, {0, size.columns, size.value_bytes});
  if (comm_.any(for_centroids > std::max(device_, trifle))) {
    stage.refuse_key(
        "k", fmt::format("{} need {} on every rank, which has {} for them; {}", what, format_bytes(for_centroids),
                         format_bytes(std::max(0.0, -comm_.largest(-device_))), remedy));
  }
  // The host has the rows already, but not yet the features' new numbers or the filter's integers.
  const double more = sparse_working_bytes(options, size) + static_cast<double>(6 * entries);
  const auto rows = static_cast<double>(entries * size.value_bytes);
  require_device_memory(comm_, more + (has_gpu() ? rows : 0), stage.where());
  warn_if_beyond(more + rows, stage.where(), "since sparse rows are not streamed");
}

void Budget::warn_if_beyond(double bytes, const std::string& what, const char* why) const {
  const double most = comm_.largest(bytes);
  if (!is_given_ || most <= device_) return;
  const double beside = has_gpu() ? driver_bytes : program_bytes;
  comm_.warn(fmt::format("{} needs about {} on a rank {}, and has {}; use more ranks, or raise '{}'", what,
                         format_bytes(most + beside), why, format_bytes(device_ + beside),
                         has_gpu() ? "gpu_memory" : "memory"));
}

}  // namespace quinkit::kmeans
