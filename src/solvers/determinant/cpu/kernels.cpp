#include "solvers/determinant/cpu/kernels.hpp"

#include "core/prefetch.hpp"
#include "core/simd_transpose.hpp"

namespace quinkit::determinant::cpu {
namespace {

// A tile of sums fills three quarters of the registers.
constexpr int tile_vectors = 3;
constexpr int tile_columns = vector_bytes == 64 ? 8 : 4;
template <class T>
constexpr int tile_rows = tile_vectors * lanes<T>;

constexpr Index deepest = 256;
/// Strips stay in the second-level cache while all of b goes by.
constexpr Index strips_bytes = (vector_bytes == 64 ? 384 : 192) << 10;

template <class T>
using Sums = Vec<T>[tile_columns][tile_vectors];

/// A strip holds `tile_rows` rows of a block, column after column. Zeros stand for the rows that it lacks.
template <class T>
void pack_strips(Operand<T> a, Range rows, Range columns, T* strips) {
  constexpr Index size = tile_rows<T>;
  for (Index column = 0; column < columns.size(); ++column) {
    for (Index first = 0; first < rows.size(); first += size) {
      const T* from = a.at(rows.begin + first, columns.begin + column);
      T* to = strips + first * columns.size() + column * size;
      if (a.row_step == 1 && first + size <= rows.size()) {
        std::memcpy(to, from, size * sizeof(T));
      } else {
        for (Index i = 0; i < size; ++i) to[i] = first + i < rows.size() ? from[i * a.row_step] : 0;
      }
    }
  }
}

template <class T>
void unpack_strip(const T* strip, Index rows, Index columns, Operand<T> a) {
  if (a.row_step == 1) {
    for (Index column = 0; column < columns; ++column)
      std::copy_n(strip + column * tile_rows<T>, rows, a.at(0, column));
    return;
  }
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column) *a.at(row, column) = strip[column * tile_rows<T> + row];
  }
}

/// The product of a strip with `width` columns of b. Meanwhile it asks for the values from `upcoming` on.
template <class T>
HWY_INLINE void multiply(const T* strip, Operand<T> b, Index width, Index depth, const T* upcoming, Sums<T>& sums) {
  constexpr Tag<T> tag;
  const T* columns[tile_columns];
#pragma GCC unroll 8
  for (int j = 0; j < tile_columns; ++j) {
    columns[j] = b.at(0, std::min<Index>(j, width - 1));
    for (auto& sum : sums[j]) sum = hn::Zero(tag);
  }
#pragma GCC unroll 2
  for (Index k = 0, at = 0; k < depth; ++k, at += b.row_step, strip += tile_rows<T>) {
    __builtin_prefetch(upcoming + k, 0, 2);
    Vec<T> rows[tile_vectors];
#pragma GCC unroll 3
    for (int v = 0; v < tile_vectors; ++v) rows[v] = hn::Load(tag, strip + v * lanes<T>);
#pragma GCC unroll 8
    for (int j = 0; j < tile_columns; ++j) {
      const auto factor = hn::Set(tag, columns[j][at]);
#pragma GCC unroll 3
      for (int v = 0; v < tile_vectors; ++v) sums[j][v] = hn::MulAdd(rows[v], factor, sums[j][v]);
    }
  }
}

template <class T>
[[gnu::noinline]] void subtract_tile(Block<T> c, const T* strip, Operand<T> b, Index depth, const T* upcoming) {
  constexpr Tag<T> tag;
  for (Index j = 0; j < c.columns; ++j) prefetch(&c(0, j), tile_rows<T> + lanes<T>);
  Sums<T> sums;
  multiply(strip, b, c.columns, depth, upcoming, sums);
  const bool is_whole = c.rows == tile_rows<T> && c.columns == tile_columns;
  HWY_ALIGN T edge[tile_columns][tile_rows<T>];
#pragma GCC unroll 8
  for (int j = 0; j < tile_columns; ++j) {
#pragma GCC unroll 3
    for (int v = 0; v < tile_vectors; ++v) {
      if (is_whole) {
        hn::StoreU(hn::Sub(hn::LoadU(tag, &c(v * lanes<T>, j)), sums[j][v]), tag, &c(v * lanes<T>, j));
      } else {
        hn::Store(sums[j][v], tag, edge[j] + v * lanes<T>);
      }
    }
  }
  for (Index j = 0; j < c.columns && !is_whole; ++j) {
    for (Index i = 0; i < c.rows; ++i) c(i, j) -= edge[j][i];
  }
}

/// Solves for the next columns of a strip, which has room for a whole tile.
template <class T>
void divide_tile(T* strip, Operand<T> u, Range columns) {
  constexpr Tag<T> tag;
  T* const tile = strip + columns.begin * tile_rows<T>;
  subtract_tile({tile, tile_rows<T>, columns.size(), tile_rows<T>}, strip, u.from(0, columns.begin), columns.begin,
                strip);
  for (Index j = 1; j < columns.size(); ++j) {
    for (int v = 0; v < tile_vectors; ++v) {
      T* const values = tile + v * lanes<T>;
      auto rest = hn::Load(tag, values + j * tile_rows<T>);
      for (Index k = 0; k < j; ++k) {
        rest = hn::NegMulAdd(hn::Load(tag, values + k * tile_rows<T>),
                             hn::Set(tag, *u.at(columns.begin + k, columns.begin + j)), rest);
      }
      hn::Store(rest, tag, values + j * tile_rows<T>);
    }
  }
}

template <class T>
Index rows_at_once(Index depth) {
  return std::clamp<Index>(strips_bytes / (depth * Index{sizeof(T)}) / tile_rows<T>, 1, 16) * tile_rows<T>;
}

}  // namespace

template <class T>
void subtract_product(Block<T> c, Operand<T> a, Operand<T> b, Index depth) {
  for (Index first_step = 0; first_step < depth; first_step += deepest) {
    const Range steps{first_step, std::min(depth, first_step + deepest)};
    const Index at_once = rows_at_once<T>(steps.size());
    T* const strips = thread_scratch<T>(at_once * steps.size());
    for (Index first_row = 0; first_row < c.rows; first_row += at_once) {
      const Range rows{first_row, std::min(c.rows, first_row + at_once)};
      pack_strips(a, rows, steps, strips);
      for (Index column = 0; column < c.columns; column += tile_columns) {
        const Range columns{column, std::min(c.columns, column + tile_columns)};
        for (Index row = rows.begin, upcoming = columns.end; row < rows.end; row += tile_rows<T>, ++upcoming) {
          subtract_tile(c.part({row, std::min(rows.end, row + tile_rows<T>)}, columns),
                        strips + (row - rows.begin) * steps.size(), b.from(steps.begin, column), steps.size(),
                        b.at(steps.begin, std::min(upcoming, c.columns - 1)));
        }
      }
    }
  }
}

template <class T>
void divide_by_upper(Operand<T> x, Operand<T> u, Index rows, Index columns) {
  const Index at_once = rows_at_once<T>(columns);
  T* const strips = thread_scratch<T>(at_once * columns);
  for (Index first_row = 0; first_row < rows; first_row += at_once) {
    const Range some{first_row, std::min(rows, first_row + at_once)};
    pack_strips(x, some, {0, columns}, strips);
    for (Index row = some.begin; row < some.end; row += tile_rows<T>) {
      T* const strip = strips + (row - some.begin) * columns;
      for (Index column = 0; column < columns; column += tile_columns)
        divide_tile(strip, u, {column, std::min(columns, column + tile_columns)});
      unpack_strip(strip, std::min<Index>(tile_rows<T>, some.end - row), columns, x.from(row, 0));
    }
  }
}

template <class T>
void transpose(Block<T> from, Block<T> to) {
  constexpr Index side = lanes<T>;
  const auto turn_square = [&](Index row, Index column) {
    Vec<T> turned[side];
    load_transposed<T>([&](int i) { return &from(row, column + i); }, turned);
#pragma GCC unroll 16
    for (int i = 0; i < side; ++i) hn::StoreU(turned[i], Tag<T>(), &to(column, row + i));
  };
  // The long side is outermost, so that both blocks stream through the cache once. The last squares overlap.
  const bool is_tall = from.rows > from.columns;
  const Index length = std::max(from.rows, from.columns);
  const Index breadth = std::min(from.rows, from.columns);
  for (Index first = 0; first < length; first += 4 * side) {
    for (Index across = 0; across < breadth; across += side) {
      for (Index along = first; along < std::min(length, first + 4 * side); along += side) {
        const Index a = std::min(along, length - side);
        const Index b = std::min(across, breadth - side);
        turn_square(is_tall ? a : b, is_tall ? b : a);
      }
    }
  }
}

#define QUINKIT_INSTANTIATE(T)                                             \
  template void subtract_product(Block<T>, Operand<T>, Operand<T>, Index); \
  template void divide_by_upper(Operand<T>, Operand<T>, Index, Index);     \
  template void transpose(Block<T>, Block<T>);
QUINKIT_INSTANTIATE(float)
QUINKIT_INSTANTIATE(double)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::determinant::cpu
