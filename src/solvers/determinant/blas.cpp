#include "solvers/determinant/blas.hpp"

#include <KokkosBlas3_gemm.hpp>
#include <KokkosBlas3_trsm.hpp>

#include "solvers/determinant/cpu/kernels.hpp"

namespace quinkit::determinant {
namespace {

/// Kokkos Kernels hands only its own complex type to the BLAS.
template <class T>
using BlasScalar = std::conditional_t<is_complex<T>, Kokkos::complex<RealOf<T>>, T>;

template <class T>
using BlockView = Kokkos::View<BlasScalar<T>**, Kokkos::LayoutLeft, Kokkos::Device<Device, Device::memory_space>,
                               Kokkos::MemoryUnmanaged>;

/// A subview keeps LayoutLeft with a pitch; a strided layout would silently miss the BLAS.
template <class T>
BlockView<T> view_of(Block<T> block) {
  const BlockView<T> whole(reinterpret_cast<BlasScalar<T>*>(block.values), block.pitch, block.columns);
  return Kokkos::subview(whole, std::pair<Index, Index>(0, block.rows), Kokkos::ALL);
}

}  // namespace

template <class T>
void subtract_product(const Device& stream, Block<T> c, const char* op_a, Block<T> a, const char* op_b, Block<T> b) {
  if (c.rows == 0 || c.columns == 0) return;
  if constexpr (cpu::has_kernels<T>)
    return cpu::subtract_product<T>(c, {a, *op_a != 'N'}, {b, *op_b != 'N'}, *op_a == 'N' ? a.columns : a.rows);
  call_on_stream(
      stream, [](const auto&... arguments) { KokkosBlas::gemm(arguments...); }, op_a, op_b, BlasScalar<T>(-1),
      view_of(a), view_of(b), BlasScalar<T>(1), view_of(c));
}

template <class T>
void solve_triangular(const Device& stream, const char* side, const char* triangle, const char* op,
                      const char* diagonal, Block<T> a, Block<T> x) {
  if (x.rows == 0 || x.columns == 0) return;
  if constexpr (cpu::has_kernels<T>) {
    const std::string form{*side, *triangle, *op, *diagonal};
    if (form == "RUNU") return cpu::divide_by_upper<T>({x, false}, {a, false}, x.rows, x.columns);
    if (form == "LLNU") return cpu::divide_by_upper<T>({x, true}, {a, true}, x.columns, x.rows);
  }
  call_on_stream(
      stream, [](const auto&... arguments) { KokkosBlas::trsm(arguments...); }, side, triangle, op, diagonal,
      BlasScalar<T>(1), view_of(a), view_of(x));
}

bool blas_runs_in_threads() {
#ifdef KOKKOSKERNELS_ENABLE_TPL_BLAS
  return is_host<Device>;
#else
  return false;
#endif
}

#define QUINKIT_INSTANTIATE(T)                                                                           \
  template void subtract_product(const Device&, Block<T>, const char*, Block<T>, const char*, Block<T>); \
  template void solve_triangular(const Device&, const char*, const char*, const char*, const char*, Block<T>, Block<T>);
QUINKIT_FOR_EACH_SCALAR(QUINKIT_INSTANTIATE)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::determinant
