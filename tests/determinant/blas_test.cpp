#include "core/random.hpp"
#include "core/transfer.hpp"
#include "solvers/determinant/copies.hpp"
#include "support.hpp"

namespace quinkit::determinant {
namespace {

/// Small integers, so that every order of summing is exact. Each column has one more than the block's rows.
template <class T>
struct Integers {
  Integers(Index rows, Index columns, std::uint64_t seed) : values((rows + 1) * columns) {
    const RandomStream random(seed, "integers");
    for (Index at = 0; at < std::ssize(values); ++at) values[at] = static_cast<T>(random.below(7, at) - 3);
    host = {values.data(), rows, columns, rows + 1};
  }

  Block<T> uploaded() {
    on_device = upload(values);
    return {on_device.data(), host.rows, host.columns, host.pitch};
  }

  std::vector<T> values;
  Block<T> host;
  Vector<T> on_device;
};

template <class T>
void check_product(Index rows, Index columns, Index depth, bool turns_a, bool turns_b) {
  Integers<T> a(turns_a ? depth : rows, turns_a ? rows : depth, 1);
  Integers<T> b(turns_b ? columns : depth, turns_b ? depth : columns, 2);
  Integers<T> c(rows, columns, 3);
  subtract_product(Device(), c.uploaded(), turns_a ? "C" : "N", a.uploaded(), turns_b ? "C" : "N", b.uploaded());
  for (Index at = 0; at < rows * columns * depth; ++at) {
    const Index i = at % rows;
    const Index j = at / rows % columns;
    const Index k = at / rows / columns;
    c.host(i, j) -= (turns_a ? a.host(k, i) : a.host(i, k)) * (turns_b ? b.host(j, k) : b.host(k, j));
  }
  CHECK(download(c.on_device) == c.values);
}

/// From the left, all three blocks are the transposes of those from the right.
template <class T>
void check_division(Index rows, Index columns, bool from_left) {
  Integers<T> x(from_left ? columns : rows, from_left ? rows : columns, 1);
  Integers<T> u(columns, columns, 2);
  for (T& value : u.values) value /= static_cast<T>(4 * columns);
  Integers<T> product(x.host.rows, x.host.columns, 1);
  const auto entry = [&](Block<T> block, Index i, Index j) -> T& { return from_left ? block(j, i) : block(i, j); };
  for (Index j = 0; j < columns; ++j) {
    for (Index at = 0; at < rows * j; ++at)
      entry(product.host, at % rows, j) += entry(x.host, at % rows, at / rows) * entry(u.host, at / rows, j);
  }
  solve_triangular(Device(), from_left ? "L" : "R", from_left ? "L" : "U", "N", "U", u.uploaded(), product.uploaded());
  CHECK_THAT(download(product.on_device), Catch::Matchers::Approx(x.values).margin(1e-4));
}

template <class T>
void check_transposition(Index rows, Index columns) {
  Integers<T> from(rows, columns, 1);
  Integers<T> to(columns, rows, 2);
  transpose(Device(), from.uploaded(), to.uploaded());
  for (Index at = 0; at < rows * columns; ++at) to.host(at / rows, at % rows) = from.host(at % rows, at / rows);
  CHECK(download(to.on_device) == to.values);
}

}  // namespace

TEMPLATE_TEST_CASE("blocks of any shape are multiplied, divided and transposed", "", float, double) {
  const auto [rows, columns, depth] =
      GENERATE(table<Index, Index, Index>({{1, 1, 1}, {48, 16, 5}, {17, 61, 300}, {803, 19, 9}}));
  for (const int turns : {0, 1, 2}) check_product<TestType>(rows, columns, depth, turns == 1, turns == 2);
  for (const bool from_left : {false, true}) check_division<TestType>(rows, columns, from_left);
  check_transposition<TestType>(rows, columns);
}

}  // namespace quinkit::determinant
