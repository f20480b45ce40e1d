#pragma once

// The kernels for narrow rows. A block lists its rows whose margin is used up, and each thread takes several of those
// into registers, so that a centroid is loaded once for all of them.

#include "core/cuda_launch.hpp"
#include "solvers/kmeans/assigner.hpp"
#include "solvers/kmeans/filter_bound.hpp"
#include "solvers/kmeans/margin.hpp"

namespace quinkit::kmeans::cuda {

inline constexpr int narrow_threads = 128;
inline constexpr int most_block_rows = 4096;

template <class T>
struct NarrowPass {
  LocalRows<T> rows;
  /// Padded with zeros to the kernel's width, which changes no distance.
  const T* centroids;
  int count;
  int block_rows;
  /// Null unless the margins hold.
  const T* losses;
  /// Null if none are kept.
  T* margins;
  Label* labels;
};

/// The float32 filter, at 60% of the defined distance's instructions. A score carries its label in its last bits.
template <class T>
struct NarrowFilter {
  FilterBound<T> bound;
  unsigned label_mask;
  T centre[distance_lanes];
};

template <class T, int Width>
struct alignas(sizeof(T) * Width % 16 == 0 ? 16 : 8) Padded {
  T at[Width];
};

/// Lists the block's rows whose margin is used up, and returns how many there are.
template <class T>
__device__ int list_open_rows(const NarrowPass<T>& pass, Index first_row, std::uint16_t* open) {
  constexpr int batch = 4;  // loads in flight
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  const int lane = threadIdx.x % warp_size;
  for (int first = threadIdx.x; first < pass.block_rows; first += batch * narrow_threads) {
    T margins[batch] = {};
#pragma unroll
    for (int b = 0; b < batch; ++b) {
      const Index row = min(first_row + first + b * narrow_threads, pass.rows.rows - 1);
      if (pass.losses != nullptr) margins[b] = margin_after(pass.margins[row], __ldg(pass.losses + pass.labels[row]));
    }
#pragma unroll
    for (int b = 0; b < batch; ++b) {
      const int i = first + b * narrow_threads;
      const bool exists = first_row + i < pass.rows.rows;
      const bool is_open = exists && !(margins[b] > 0);
      if (exists && pass.losses != nullptr) pass.margins[first_row + i] = margins[b];
      const unsigned open_lanes = __ballot_sync(whole_warp, is_open);
      const int place = __shfl_sync(whole_warp, lane == 0 ? atomicAdd(&count, __popc(open_lanes)) : 0, 0);
      if (is_open) open[place + __popc(open_lanes & ((1U << lane) - 1))] = static_cast<std::uint16_t>(i);
    }
  }
  __syncthreads();
  return count;
}

/// Calls `label(rows)` until the block's open rows are done. The last of them stands in where a thread has too few.
template <int Height, class T, class LabelRows>
__device__ void for_open_rows(const NarrowPass<T>& pass, const LabelRows& label) {
  __shared__ std::uint16_t open[most_block_rows];
  const Index first_row = Index{blockIdx.x} * pass.block_rows;
  const int size = list_open_rows(pass, first_row, open);
  const int lane = threadIdx.x % warp_size;
  for (int first = (threadIdx.x - lane) * Height; first < size; first += narrow_threads * Height) {
    Index rows[Height];
#pragma unroll
    for (int r = 0; r < Height; ++r) rows[r] = first_row + open[min(first + r * warp_size + lane, size - 1)];
    label(rows);
  }
}

template <int Width, class T>
__device__ Padded<T, Width> load_row(const LocalRows<T>& rows, Index row) {
  if (rows.columns == Width) return reinterpret_cast<const Padded<T, Width>*>(rows.values)[row];
  Padded<T, Width> x;
#pragma unroll
  for (int column = 0; column < Width; ++column)
    x.at[column] = column < rows.columns ? __ldg(rows.values + row * rows.columns + column) : 0;
  return x;
}

template <int Width, class T, int Height>
__device__ void label_by_definition(const NarrowPass<T>& pass, const Index (&rows)[Height]) {
  Padded<T, Width> x[Height];
  T best[Height];
  T second[Height];
  Label nearest[Height] = {};
#pragma unroll
  for (int r = 0; r < Height; ++r) {
    x[r] = load_row<Width>(pass.rows, rows[r]);
    best[r] = second[r] = INFINITY;
  }
#pragma unroll 2
  for (int label = 0; label < pass.count; ++label) {
    const auto centroid = reinterpret_cast<const Padded<T, Width>*>(pass.centroids)[label];
#pragma unroll
    for (int r = 0; r < Height; ++r) {
      T sum = 0;
#pragma unroll
      for (int column = 0; column < Width; ++column) sum = add_square(sum, x[r].at[column], centroid.at[column]);
      nearest[r] = sum < best[r] ? label : nearest[r];
      second[r] = min(second[r], max(best[r], sum));
      best[r] = min(best[r], sum);
    }
  }
#pragma unroll
  for (int r = 0; r < Height; ++r) {
    pass.labels[rows[r]] = nearest[r];
    if (pass.margins != nullptr) pass.margins[rows[r]] = margin_of(best[r], second[r]);
  }
}

template <class T, int Width>
__global__ void __launch_bounds__(narrow_threads) assign_by_definition(NarrowPass<T> pass) {
  constexpr int height = sizeof(T) * Width <= 64 ? 4 : 2;
  for_open_rows<height>(pass, [&](const Index(&rows)[height]) { label_by_definition<Width>(pass, rows); });
}

/// Centres and scales a vector, and returns its squared length.
template <class T, int Width>
__device__ float centre_vector(const NarrowFilter<T>& filter, const Padded<T, Width>& vector,
                               Padded<float, Width>& centred) {
  float squares = 0;
#pragma unroll
  for (int column = 0; column < Width; ++column) {
    centred.at[column] = filter.bound.centred(vector.at[column], filter.centre[column]);
    squares = add_square(squares, centred.at[column], 0.0F);
  }
  return squares;
}

/// Needs (Width + 1) floats of dynamic shared memory for each centroid.
template <class T, int Width>
__global__ void __launch_bounds__(narrow_threads) assign_by_filter(NarrowPass<T> pass, NarrowFilter<T> filter) {
  constexpr int height = 4;
  extern __shared__ __align__(16) unsigned char table[];
  auto* doubled = reinterpret_cast<Padded<float, Width>*>(table);
  auto* own_terms = reinterpret_cast<float*>(doubled + pass.count);
  const float relative = filter.bound.relative;
  for (int label = threadIdx.x; label < pass.count; label += narrow_threads) {
    own_terms[label] =
        (1 - relative) *
        centre_vector(filter, reinterpret_cast<const Padded<T, Width>*>(pass.centroids)[label], doubled[label]);
    for (float& value : doubled[label].at) value *= -2;
  }

  for_open_rows<height>(pass, [&](const Index(&rows)[height]) {
    Padded<float, Width> x[height];
    float squares[height];
    float best[height];
    float second[height];
#pragma unroll
    for (int r = 0; r < height; ++r) {
      squares[r] = centre_vector(filter, load_row<Width>(pass.rows, rows[r]), x[r]);
      best[r] = second[r] = INFINITY;
    }
#pragma unroll 4
    for (int label = 0; label < pass.count; ++label) {
      const Padded<float, Width> centroid = doubled[label];
#pragma unroll
      for (int r = 0; r < height; ++r) {
        float score = own_terms[label];
#pragma unroll
        for (int column = 0; column < Width; ++column) score = fmaf(x[r].at[column], centroid.at[column], score);
        score = __uint_as_float((__float_as_uint(score) & ~filter.label_mask) | label);
        second[r] = fminf(second[r], fmaxf(best[r], score));
        best[r] = fminf(best[r], score);
      }
    }
    unsigned in_doubt = 0;
#pragma unroll
    for (int r = 0; r < height; ++r) {
      const Label label = __float_as_uint(best[r]) & filter.label_mask;
      const float own_term = (1 - relative) * squares[r] - filter.bound.floor;
      const float error = safety * relative * (squares[r] + own_terms[label]) + filter.bound.floor;
      const float scaled_margin = margin_of(best[r] + own_term + 2 * error, fmaxf(second[r] + own_term, 0.0F));
      const T margin = scaled_margin / filter.bound.scale - margin_floor<T>;
      in_doubt |= margin > 0 ? 0U : 1U << r;
      if (!(margin > 0)) continue;
      pass.labels[rows[r]] = label;
      if (pass.margins != nullptr) pass.margins[rows[r]] = margin;
    }
    for (; in_doubt != 0; in_doubt &= in_doubt - 1) {
      Index row[1] = {};
#pragma unroll
      for (int r = 0; r < height; ++r) row[0] = r == __ffs(in_doubt) - 1 ? rows[r] : row[0];
      label_by_definition<Width>(pass, row);
    }
  });
}

}  // namespace quinkit::kmeans::cuda
