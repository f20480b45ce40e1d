#pragma once

// Between Python's arrays and the library's views and values. None of it copies.

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include <quinkit/sparse_rows.hpp>

#include "call.hpp"

namespace quinkit::python {

/// Of any library that speaks DLPack or the buffer protocol.
using Tensor = nb::ndarray<nb::ro, nb::c_contig>;

template <class T>
bool holds(const Tensor& tensor) {
  return tensor.dtype() == nb::dtype<T>();
}

/// The first axis counts the rows.
template <class T>
View<T> view_of(Call& call, const Tensor& tensor, const char* name) {
  if (!holds<T>(tensor) || tensor.ndim() == 0)
    throw nb::type_error((std::string(name) + " has the wrong dtype; on a GPU, give float32 or float64").c_str());
  const int device = tensor.device_type();
  const bool is_on_gpu = device == nb::device::cuda::value || device == nb::device::cuda_managed::value;
  if (is_on_gpu ? !has_gpu() : device != nb::device::cpu::value)
    throw nb::type_error((std::string(name) + " is on a GPU that this build cannot use; move it to the CPU").c_str());
  if (is_on_gpu) call.expect_gpu(tensor.device_id());
  Index columns = 1;
  for (std::size_t axis = 1; axis < tensor.ndim(); ++axis) columns *= static_cast<Index>(tensor.shape(axis));
  View<T> view(static_cast<const T*>(tensor.data()), static_cast<Index>(tensor.shape(0)), columns,
               is_on_gpu ? Memory::device : Memory::host);
  view.names.whole = name;
  return view;
}

template <class T>
OptionalView<T> view_of(Call& call, const std::optional<Tensor>& tensor, const char* name) {
  return tensor ? OptionalView<T>(view_of<T>(call, *tensor, name)) : std::nullopt;
}

/// Calls `use` with a zero of the tensor's real type.
template <class Use>
nb::object with_real(const Tensor& tensor, const Use& use) {
  return holds<float>(tensor) ? nb::object(use(0.0F)) : nb::object(use(0.0));
}

/// A matrix's values; and if it is sparse, its rows' sizes and their features.
using Rows = std::tuple<Tensor, std::optional<Tensor>, std::optional<Tensor>>;

inline bool is_sparse(const Rows& rows) { return std::get<1>(rows).has_value(); }

/// Without values.
inline SparseRows sets_of(Call& call, const Rows& rows) {
  SparseRows sets{view_of<Index>(call, std::get<1>(rows).value(), "X")};
  const Tensor& features = std::get<2>(rows).value();
  if (holds<std::uint32_t>(features)) {
    sets.features = view_of<std::uint32_t>(call, features, "X");
  } else {
    sets.features = view_of<std::uint64_t>(call, features, "X");
  }
  return sets;
}

template <class T>
SparseRows sparse_rows_of(Call& call, const Rows& rows) {
  SparseRows sparse = sets_of(call, rows);
  sparse.values = view_of<T>(call, std::get<0>(rows), "X");
  return sparse;
}

/// A flat NumPy array that owns a `Values` or a vector.
template <class Container>
nb::object to_numpy(Container values) {
  auto owned = std::make_unique<Container>(std::move(values));
  auto* const data = owned->data();
  const auto size = static_cast<std::size_t>(owned->size());
  const nb::capsule owner(owned.release(), [](void* held) noexcept { delete static_cast<Container*>(held); });
  return nb::cast(nb::ndarray<nb::numpy, std::remove_pointer_t<decltype(data)>>(data, {size}, owner));
}

/// A copy of an array on the host.
template <class T>
std::vector<T> to_vector(nb::handle array) {
  const auto values = nb::cast<nb::ndarray<const T, nb::c_contig, nb::device::cpu>>(array);
  return {values.data(), values.data() + values.size()};
}

}  // namespace quinkit::python
