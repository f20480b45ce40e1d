#pragma once

// The tuned kernels for NVIDIA GPUs.

#include "solvers/kmeans/assigner.hpp"

namespace quinkit::kmeans::cuda {

/// For rows of up to `distance_lanes` columns: the defined distance, with rows in registers.
template <class T>
std::unique_ptr<Assigner<T>> make_narrow_assigner(const AssignerInput<T>& input);

/// Whether this GPU, and the architecture compiled for, have the instructions of compute capability 8.0.
bool has_tensor_filter();

/// For wider rows: a float16 filter on the tensor cores, and the defined distance where it leaves doubt.
template <class T>
std::unique_ptr<Assigner<T>> make_tensor_assigner(const AssignerInput<T>& input);

/// Defined squared distances: to the centre that a row's label names, or without labels to all `per_row` centres.
template <class T>
void pair_distances(LocalRows<T> rows, const T* centres, const Label* labels, Index per_row, T* distances);

}  // namespace quinkit::kmeans::cuda
