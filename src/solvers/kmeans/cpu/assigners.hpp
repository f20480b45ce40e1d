#pragma once

// The tuned kernels for CPUs.

#include "solvers/kmeans/assigner.hpp"

namespace quinkit::kmeans::cpu {

/// Picks one of the two below for each set of centroids.
template <class T>
std::unique_ptr<Assigner<T>> make_assigner(const AssignerInput<T>& input);

/// For rows of up to `distance_lanes` columns and few centroids: the defined distance with a row in each lane.
template <class T>
std::unique_ptr<Assigner<T>> make_narrow_assigner(const AssignerInput<T>& input);

/// For all else: a filter in 16-bit integers with a centroid in each lane, and a triangle bound for each group of them.
template <class T>
std::unique_ptr<Assigner<T>> make_grouped_assigner(const AssignerInput<T>& input);

/// Defined squared distances: to the centre that a row's label names, or without labels to all `per_row` centres.
template <class T>
void pair_distances(LocalRows<T> rows, const T* centres, const Label* labels, Index per_row, T* distances);

}  // namespace quinkit::kmeans::cpu
