#include "solvers/determinant/batch.hpp"

#include <numeric>

#include "core/random.hpp"
#include "core/transfer.hpp"
#include "support.hpp"

namespace quinkit::test {

TEST_CASE("the tuned and the portable kernel find the determinant of a shuffled product of triangles") {
  const Index n = GENERATE(1, 2, 4, 5, 8, 9, 12, 16, 17, 30, 47, 64, 75, 190, 201);
  constexpr Index count = 3;
  const RandomStream random(n, "triangles");
  std::vector<double> matrices(count * n * n);
  std::vector<double> signs(count, 1);
  std::vector<double> logs(count);
  for (Index matrix = 0; matrix < count; ++matrix) {
    std::vector<double> factors(n * n);  // L below the diagonal, whose own is 1, and U on and above it
    for (Index at = 0; at < n * n; ++at) factors[at] = random.normals(matrix, at)[0] / static_cast<double>(n);
    std::vector<Index> places(n);
    std::iota(places.begin(), places.end(), 0);
    for (Index i = 0; i < n; ++i) {
      const double pivot = factors[i * n + i] += factors[i * n + i] < 0 ? -2 : 2;
      const Index other = i + random.below(n - i, matrix * n + i);
      std::swap(places[i], places[other]);
      signs[matrix] *= (pivot < 0) == (other != i) ? 1 : -1;
      logs[matrix] += std::log(std::abs(pivot));
    }
    for (Index i = 0; i < n; ++i) {
      for (Index k = 0; k <= i; ++k) {
        for (Index j = k; j < n; ++j)
          matrices[(matrix * n + places[i]) * n + j] += (k == i ? 1 : factors[i * n + k]) * factors[k * n + j];
      }
    }
  }

  for (const auto kernel : {determinant::eliminate<double>, determinant::eliminate_portably<double>}) {
    const Vector<double> values = upload(matrices);
    const Matrix<double> answers("answers", 4, count);
    double* first = answers.data();
    kernel({values.data(), n, 0, 1, count, determinant::Method::lu, first, first + count, first + 2 * count,
            first + 3 * count});
    const std::vector<double> found = download(answers);
    for (Index matrix = 0; matrix < count; ++matrix) {
      CHECK(found[matrix] == signs[matrix]);
      CHECK(found[count + matrix] == Approx(logs[matrix]).epsilon(1e-12));
    }
  }
}

}  // namespace quinkit::test
