#include "core/simd.hpp"
#include "solvers/determinant/kernel_formula.hpp"

// After the choice of the instruction set.
#include <hwy/contrib/math/math-inl.h>

namespace quinkit::determinant::cpu {
namespace {

struct VectorMath {
  using Value = Vec<double>;
  static constexpr Tag<double> tag{};

  static HWY_INLINE Value of(double number) { return hn::Set(tag, number); }
  static HWY_INLINE Value load(const double* values) { return hn::LoadU(tag, values); }
  static HWY_INLINE Value add_square(Value sum, Value x) { return hn::MulAdd(x, x, sum); }
  static HWY_INLINE Value min(Value a, Value b) { return hn::Min(a, b); }
  static HWY_INLINE Value zero_below(Value x, Value least) { return hn::IfThenZeroElse(hn::Lt(x, least), x); }
  static HWY_INLINE Value round(Value x) { return hn::Round(x); }
  static HWY_INLINE Value sqrt(Value x) { return hn::Sqrt(x); }
  static HWY_INLINE Value exp(Value x) { return hn::Exp(tag, x); }
  static HWY_INLINE Value log1p(Value x) { return hn::Log1p(tag, x); }
  static HWY_INLINE Value sin(Value x) { return hn::Sin(tag, x); }
};

}  // namespace

[[gnu::flatten]] void kernel_row(const KernelFormula& formula, const double* point, PointColumns others, Index count,
                                 double* values) {
  for (Index first = 0; first < count; first += lanes<double>)
    hn::StoreU(kernel_value<VectorMath>(formula, point, others, first), VectorMath::tag, values + first);
}

}  // namespace quinkit::determinant::cpu
