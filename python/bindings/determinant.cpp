#include <nanobind/stl/complex.h>

#include <quinkit/determinant.hpp>

#include "bindings.hpp"

namespace quinkit::python {
namespace {

/// The signs and the logarithms.
template <class T>
nb::tuple slogdet_of(Call& call, const Tensor& tensor) {
  const View<T> rows = view_of<T>(call, tensor, "a");
  if (tensor.ndim() == 2) {
    const determinant::Result one =
        call.run([&](const Context& context) { return call.finish(determinant::start(context, rows)); });
    return nb::make_tuple(std::is_floating_point_v<T> ? nb::cast(one.sign.real()) : nb::cast(one.sign), one.logabsdet);
  }
  const determinant::BatchResult<T> each =
      call.run([&](const Context& context) { return call.finish(determinant::start_batch(context, rows)); });
  return nb::make_tuple(to_numpy(each.signs), to_numpy(each.logabsdets));
}

nb::tuple slogdet(Call& call, const Tensor& tensor) {
  if (holds<float>(tensor)) return slogdet_of<float>(call, tensor);
  if (holds<std::complex<float>>(tensor)) return slogdet_of<std::complex<float>>(call, tensor);
  if (holds<std::complex<double>>(tensor)) return slogdet_of<std::complex<double>>(call, tensor);
  return slogdet_of<double>(call, tensor);
}

}  // namespace

void bind_determinant(nb::module_& module) { module.def("slogdet", slogdet); }

}  // namespace quinkit::python
