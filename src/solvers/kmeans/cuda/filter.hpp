#pragma once

// What the kernels of the float16 filter share. A score is the bound L of filter_bound.hpp less the row's own term.

#include "solvers/kmeans/cuda/tile_product.hpp"
#include "solvers/kmeans/filter_bound.hpp"

namespace quinkit::kmeans::cuda {

/// The length that every vector has in float16, well clear of both ends of its range.
inline constexpr float common_length = 4096;
/// A score carries its centroid's place within the thread in its last six bits.
inline constexpr unsigned place_mask = 63;
inline constexpr float place_error = 0x1p-15F;
/// Finite, so that it stays a number when those bits are set.
inline constexpr float no_score = 3e38F;

/// A vector's centred, scaled length, and by what share of that rounding to float16 has moved it.
struct Rounding {
  float length;
  float error;
};

struct alignas(8) CentroidTerms {
  float own;
  float dot_factor;
};

/// A row whose best scores are too close to tell which centroid is nearest.
struct Doubt {
  Index row;
  /// The score that a centroid must not exceed to be the nearest.
  float limit;
  /// In a duel, the only centroid besides the row's label that does not.
  Label rival;
};

struct Counters {
  unsigned long long doubts;
  unsigned long long duels;
  float largest_centroid_error;
};

template <class T>
struct Filter {
  FilterBound<T> bound;
  int width;
  Index rows;
  Halves row_halves;
  const Rounding* row_roundings;
  int tiles;
  Halves centroid_halves;
  const CentroidTerms* centroid_terms;
  Counters* counters;
  /// One place for each row. Duels are listed from the end, and other doubts from the start.
  Doubt* doubts;

  /// Tensor cores truncate as they add: at most a last place for each product and each partial sum.
  __device__ float cosine_error(Index row) const {
    const float own = row_roundings[row].error;
    const float theirs = counters->largest_centroid_error;
    return own + theirs + own * theirs + 2.5F * float_rounding * static_cast<float>(width);
  }

  /// A row's length, and that times what must be added to its dot products.
  __device__ float2 row_factors(Index row) const {
    const float length = row_roundings[row].length;
    return {length, length * cosine_error(row) * (common_length * common_length)};
  }

  __device__ float limit_for(Index row, float best_score, Label best) const {
    const float centroid_length = centroid_terms[best].dot_factor * (common_length * common_length / 2);
    return best_score + 2 * bound.error(row_roundings[row].length, centroid_length, cosine_error(row));
  }

  __device__ Doubt& duel(Index number) const { return doubts[rows - 1 - number]; }
  __device__ void add_doubt(Index row, float limit) const { doubts[atomicAdd(&counters->doubts, 1ULL)] = {row, limit}; }
  __device__ void add_duel(Index row, Label rival) const { duel(atomicAdd(&counters->duels, 1ULL)) = {row, 0, rival}; }
};

__device__ inline float score_of(float dot, float2 row_factors, CentroidTerms terms) {
  return fmaf(-terms.dot_factor, fmaf(dot, row_factors.x, row_factors.y), terms.own);
}

struct LowestTwo {
  float best = INFINITY;
  float second = INFINITY;

  __device__ void add(float score, unsigned place) {
    float placed = 0;  // in one instruction, where the compiler would take two for the two constants
    asm("lop3.b32 %0, %1, %2, %3, 0xea;" : "=f"(placed) : "f"(score), "r"(~place_mask), "r"(place));
    second = fminf(second, fmaxf(best, placed));
    best = fminf(best, placed);
  }
  __device__ void merge(LowestTwo other) {
    second = fminf(fminf(second, other.second), fmaxf(best, other.best));
    best = fminf(best, other.best);
  }
  __device__ int place() const { return static_cast<int>(__float_as_uint(best) & place_mask); }
};

/// Whether this GPU is a Hopper, and the program was compiled for one.
bool has_warpgroups();

/// Labels each row with its best score's centroid, and lists the rows for which that is not proven right.
template <class T>
void rank_on_hopper(const Filter<T>& filter, Label* labels);

}  // namespace quinkit::kmeans::cuda
