#include "solvers/determinant/tiles.hpp"
#include "core/runtime.hpp"
#include "core/threads.hpp"
#include "solvers/determinant/blas.hpp"
#include "solvers/determinant/copies.hpp"

#include <cstring>
#include <limits>

namespace quinkit::determinant {
namespace {

template <class T>
std::vector<double> diagonal_sizes(const Communicator& comm, const Tiling& tiling, Block<T> matrix) {
  std::vector<double> sizes(tiling.size);
  for (Index i = 0; i < tiling.size; ++i) {
    if (tiling.rank_of(i, i) == comm.rank())
      sizes[i] = pivot_size(matrix(tiling.columns.before(i), tiling.rows.before(i)));
  }
  comm.max(std::span(sizes.data(), sizes.size()));
  return sizes;
}

/// A row of tiles at a time goes to the ranks that hold the mirroring column of tiles.
template <class T>
std::optional<Place> asymmetry_in(const Communicator& comm, const Tiling& tiling, Block<T> matrix) {
  const std::vector<double> diagonal = diagonal_sizes(comm, tiling, matrix);
  const auto tile_at = [&](Range rows, Range columns) {
    return matrix.part(tiling.columns.local(columns), tiling.rows.local(rows));
  };
  Index first_wrong = std::numeric_limits<Index>::max();
  for (Index near = 0; near < tiling.size; near += tiling.block()) {
    const Range band = tiling.span_from(near);
    std::vector<std::string> outgoing(comm.size());
    for (Index far = near; far < tiling.size; far += tiling.block()) {
      if (tiling.rank_of(near, far) != comm.rank()) continue;
      const Block<T> tile = tile_at(band, tiling.span_from(far));
      for (Index row = 0; row < tile.columns; ++row) {
        outgoing[tiling.rank_of(far, near)].append(reinterpret_cast<const char*>(&tile(0, row)), tile.rows * sizeof(T));
      }
    }
    const std::vector<std::string> incoming = comm.exchange(outgoing, sizeof(T));
    std::vector<std::size_t> taken(comm.size());
    for (Index far = near; far < tiling.size; far += tiling.block()) {
      if (tiling.rank_of(far, near) != comm.rank()) continue;
      const Block<T> tile = tile_at(tiling.span_from(far), band);
      const int from = tiling.rank_of(near, far);
      for (Index column = 0; column < tile.rows; ++column) {
        for (Index row = 0; row < tile.columns; ++row, taken[from] += sizeof(T)) {
          T mirror;
          std::memcpy(static_cast<void*>(&mirror), &incoming[from][taken[from]], sizeof mirror);
          if (tile(column, row) == conjugate(mirror) || far + row < near + column) continue;
          if (mirrors(tile(column, row), mirror, diagonal[far + row], diagonal[near + column])) continue;
          first_wrong = std::min(first_wrong, (far + row) * tiling.size + near + column);
        }
      }
    }
  }
  const std::vector<Index> all = comm.gather_all(std::vector{first_wrong});
  first_wrong = *std::min_element(all.begin(), all.end());
  if (first_wrong == std::numeric_limits<Index>::max()) return std::nullopt;
  return Place{first_wrong / tiling.size, first_wrong % tiling.size};
}

/// One rank's tiles are its rows, padded.
void pad_rows(const Array& rows, const Array& tiles, bool discards) {
  const Index slab = divide_up(Index{32} << 20, rows.row_bytes() + 1);
  for (Index first = 0; first < rows.total_rows(); first += slab) {
    const Range some = overlap(rows.rows(), Range{first, first + slab});
    for_each_block("quinkit::determinant::pad_rows", some.size(), divide_up(slab, 16), [&](Range block, int) {
      for (Index row = first + block.begin; row < first + block.end; ++row) {
        std::byte* const into = tiles.bytes() + row * tiles.row_bytes();
        std::memcpy(into, rows.bytes() + row * rows.row_bytes(), rows.row_bytes());
        std::memset(into + rows.row_bytes(), 0, tiles.row_bytes() - rows.row_bytes());
      }
    });
    if (discards) rows.discard_rows(some);
  }
}

}  // namespace

template <class T>
DeviceArray<T> upload_tiles(const Communicator& comm, const Tiling& tiling, Input& matrix) {
  const TransferClock clock(comm.counters().seconds_uploading);
  const Index n = tiling.size;
  DeviceArray<T> tiles(n * tiling.pitch());
  tiles.fill(T());
  const Index slab = std::min(n, divide_up(Index{64} << 20, n * Index{sizeof(T)} + 1));
  const DeviceArray<T> staged(slab * n);
  // NOLINTNEXTLINE(misc-redundant-expression): they differ in a GPU build
  const auto copy = matrix.is_on_gpu() ? copy_values<Device, Device, char> : copy_values<Device, Host, char>;
  for (Index first = 0; first < n; first += slab) {
    const Index count = std::min(slab, n - first);
    const Index row_bytes = n * Index{sizeof(T)};
    copy(reinterpret_cast<char*>(staged.data()), static_cast<const char*>(matrix.values()) + first * row_bytes,
         count * row_bytes);
    copy_columns(Device(), Block<T>{staged.data(), n, count, n},
                 Block<T>{tiles.data() + first * tiling.pitch(), n, count, tiling.pitch()}, nullptr, count);
    Kokkos::fence();
  }
  matrix.release();
  return tiles;
}

#define QUINKIT_INSTANTIATE(T) template DeviceArray<T> upload_tiles(const Communicator&, const Tiling&, Input&);
QUINKIT_FOR_EACH_SCALAR(QUINKIT_INSTANTIATE)
#undef QUINKIT_INSTANTIATE

Array distribute_tiles(const Communicator& comm, const Tiling& tiling, Input& matrix) {
  const bool discards = matrix.is_given_up();
  const Array rows = matrix.take();
  Array tiles = tiling.allocate(rows.element());
  if (comm.size() == 1) {
    pad_rows(rows, tiles, discards);
    return tiles;
  }
  const Index bytes = rows.element().bytes;
  const Index slab = divide_up(Index{4} << 20, tiling.size * bytes + 1);
  const std::vector<Index>& firsts = matrix.firsts();
  Index most = 0;
  for (int rank = 0; rank < comm.size(); ++rank) most = std::max(most, firsts[rank + 1] - firsts[rank]);
  for (Index done = 0; done < most; done += slab) {
    const auto slab_of = [&](int rank) {
      return overlap(Range{firsts[rank], firsts[rank + 1]}, Range{firsts[rank] + done, firsts[rank] + done + slab});
    };
    std::vector<std::string> outgoing(comm.size());
    const Range mine = slab_of(comm.rank());
    for (Index row = mine.begin; row < mine.end; ++row) {
      const char* values = rows.data<char>() + (row - rows.rows().begin) * rows.row_bytes();
      for (Index first = 0; first < tiling.size; first += tiling.block()) {
        outgoing[tiling.rank_of(row, first)].append(values + first * bytes, tiling.span_from(first).size() * bytes);
      }
    }
    if (discards) rows.discard_rows(mine);
    const std::vector<std::string> incoming = comm.exchange(outgoing, bytes);
    for (int from = 0; from < comm.size(); ++from) {
      const Range local = tiling.rows.local(slab_of(from));
      const Index row_bytes = tiling.my_columns() * bytes;
      for (Index i = 0; i < local.size(); ++i) {
        std::byte* into = tiles.bytes() + (local.begin + i) * tiles.row_bytes();
        std::memcpy(into, incoming[from].data() + i * row_bytes, row_bytes);
        std::memset(into + row_bytes, 0, tiles.row_bytes() - row_bytes);
      }
    }
  }
  return tiles;
}

std::optional<Place> find_asymmetry(const Communicator& comm, const Tiling& tiling, const Array& tiles) {
  return with_scalar(tiles.element(), [&](auto zero) {
    using T = decltype(zero);
    return asymmetry_in(comm, tiling, Block<T>{tiles.data<T>(), tiling.my_columns(), tiling.my_rows(), tiling.pitch()});
  });
}

}  // namespace quinkit::determinant
