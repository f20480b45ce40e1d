#include "solvers/determinant/kernel_terms.hpp"

#include "core/text.hpp"
#include "solvers/determinant/options.hpp"

#include <utility>

namespace quinkit::determinant {
namespace {

constexpr Index most_factors = 64;

/// The terms that are no sums or products.
using Product = std::vector<KernelTerm>;

bool is_composite(const KernelTerm& term) {
  return term.kernel == Covariance::sum || term.kernel == Covariance::product;
}

void check_numbers(const KernelTerm& term, Index axes) {
  for (const double scale : term.length_scale) length_scale_range.check(scale);
  variance_range.check(term.variance);
  alpha_range.check(term.alpha);
  period_range.check(term.period);
  if (is_composite(term) == term.terms.empty())
    throw OptionError("kernel", is_composite(term) ? "has no terms" : "takes terms only as a sum or a product");
  const Index scales = std::ssize(term.length_scale);
  if (scales != 1 && term.kernel == Covariance::periodic)
    throw OptionError("length_scale", "must be one number for a periodic kernel");
  if (scales != 1 && scales != axes)
    throw OptionError("length_scale",
                      fmt::format("has {} values, but the data has {}", scales, counted(axes, "column")));
}

std::vector<Product> multiplied(const std::vector<Product>& left, const std::vector<Product>& right) {
  std::vector<Product> products;
  for (const Product& a : left) {
    for (const Product& b : right) std::ranges::copy(b, std::back_inserter(products.emplace_back(a)));
  }
  return products;
}

/// `path` leads to the term as a config's keys do.
std::vector<Product> products_of(const KernelTerm& term, Index axes, const std::string& path) {
  try {
    check_numbers(term, axes);
  } catch (const OptionError& error) {
    throw OptionError(path + error.option(), error.problem());
  }
  if (!is_composite(term)) return {{term}};
  const bool is_sum = term.kernel == Covariance::sum;
  std::vector<Product> products(is_sum ? 0 : 1);
  for (std::size_t at = 0; at < term.terms.size(); ++at) {
    const std::vector<Product> inner =
        products_of(term.terms[at], axes, fmt::format("{}kernel.{}.{}.", path, is_sum ? "sum" : "product", at));
    if (is_sum) {
      products.insert(products.end(), inner.begin(), inner.end());
    } else {
      products = multiplied(products, inner);
    }
    Index factors = 0;
    for (const Product& product : products) factors += std::ssize(product);
    if (factors > most_factors)
      throw OptionError("kernel", fmt::format("has more than {} factors once it is multiplied out", most_factors));
  }
  for (Product& product : products) product.front().variance *= term.variance;
  return products;
}

}  // namespace

double KernelTerms::variance() const {
  double sum = 0;
  double product = 1;
  for (const KernelFactor& factor : factors) {
    product *= factor.variance;
    if (factor.ends_product) sum += std::exchange(product, 1);
  }
  return sum;
}

KernelTerms expand_kernel(const KernelMatrix& matrix, Index axes) {
  const KernelTerm whole{matrix.kernel, matrix.length_scale, matrix.variance,
                         matrix.alpha,  matrix.period,       matrix.terms};
  KernelTerms terms;
  for (const Product& product : products_of(whole, axes, "")) {
    for (const KernelTerm& term : product) {
      const std::vector<double>& scales = term.length_scale;
      const bool is_periodic = term.kernel == Covariance::periodic;
      terms.factors.push_back({term.kernel, &term == &product.back(), term.variance,
                               is_periodic ? 2 / (scales[0] * scales[0]) : term.alpha});
      for (Index axis = 0; axis < axes; ++axis)
        terms.rates.push_back(1 / (is_periodic ? term.period : scales[axis % std::ssize(scales)]));
    }
  }
  if (!std::isfinite(terms.variance())) throw OptionError("variance", "overflows in the kernel's sums and products");
  return terms;
}

}  // namespace quinkit::determinant
