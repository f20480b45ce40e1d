#include "solvers/determinant/options.hpp"

#include "core/runtime.hpp"
#include "core/text.hpp"

namespace quinkit::determinant {

namespace {

/// Small matrices wait for LU's panels, of which narrow ones are quicker. Large ones gain from deeper products.
Index block_on_gpu(const Options& options, Index size) {
  if (options.method == Method::cholesky) return size > 16384 ? 1024 : 512;
  return size > 12288 ? 512 : 256;
}

}  // namespace

void Options::check() const {
  block_range.check(block);
  for (const Index side : grid.value_or(std::array<Index, 2>{1, 1})) grid_range.check(side);
}

Index queries_in_round(Index points, Index queries) {
  const Index most = std::max(points, (Index{1} << 24) / std::max<Index>(points, 64));
  return queries == 0 ? 0 : divide_up(queries, divide_up(queries, most));
}

Tiling tiling_of(const Options& options, Index size, Index ranks, Index rank, Index further_rows) {
  const auto& grid = options.grid;
  const Index grid_rows = grid && (*grid)[0] * (*grid)[1] == ranks ? (*grid)[0] : default_grid_rows(ranks);
  const Index usual = has_gpu() ? block_on_gpu(options, size) : std::clamp<Index>(round_up(size / 32, 32), 64, 256);
  return {size,      std::clamp<Index>(options.block.value_or(usual), 1, std::clamp<Index>(size, 1, 4096)),
          grid_rows, ranks,
          rank,      further_rows};
}

Tiling choose_tiling(const Communicator& comm, const Options& options, Index size, Index further_rows) {
  const Tiling tiling = tiling_of(options, size, comm.size(), comm.rank(), further_rows);
  if (const auto& grid = options.grid; grid && (*grid)[0] * (*grid)[1] != comm.size()) {
    comm.warn(fmt::format("the grid [{}, {}] does not fit {}, so [{}, {}] is used", (*grid)[0], (*grid)[1],
                          counted(comm.size(), "rank"), tiling.rows.parts, tiling.columns.parts));
  }
  return tiling;
}

double bytes_of(const Tiling& tiling, Element element) {
  const auto as_real = [](Index count) { return static_cast<double>(count); };
  const double buffers =
      as_real(tiling.block()) *
      as_real((tiling.rows.parts > 1 ? 2 : 1) * (tiling.height + tiling.my_columns()) + 2 * tiling.my_rows());
  return (as_real(tiling.my_rows()) * as_real(tiling.pitch()) + buffers) * as_real(element.bytes);
}

}  // namespace quinkit::determinant
