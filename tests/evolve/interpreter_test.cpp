#include "core/device_array.hpp"
#include "core/random.hpp"
#include "solvers/evolve/device_interpreter.hpp"
#include "support.hpp"

namespace quinkit::evolve {

TEST_CASE("the device's interpreters give an expression's value for few candidates and for many") {
  const Index count = GENERATE(7, 5000, (1 << 17) + 3);
  const RandomStream random(count, "candidates");
  std::vector<double> rows(3 * count);
  for (Index at = 0; at < 3 * count; ++at) rows[at] = 1 + random.uniforms(at)[0];
  const DeviceArray<double> candidates(rows);
  const DeviceArray<double> values(count);

  using Obvious = double (*)(double, double, double);
  const std::pair<const char*, Obvious> cases[] = {
      {"y", [](double, double y, double) { return y; }},
      {"2.5", [](double, double, double) { return 2.5; }},
      {"x * y - y / z + x", [](double x, double y, double z) { return x * y - y / z + x; }},
      {"(x + 1)^4 - (2 - z)^2 * (y - (x - z * y))",
       [](double x, double y, double z) { return std::pow(x + 1, 4) - (2 - z) * (2 - z) * (y - (x - z * y)); }},
      {"3 + hypot(sin(x), -y) * exp(z)^x",
       [](double x, double y, double z) { return 3 + std::hypot(std::sin(x), y) * std::exp(z * x); }}};
  for (const auto& [text, obvious] : cases) {
    interpret_on_device({compile(text, {"x", "y", "z"})})->evaluate(candidates.data(), count, values.data());
    const std::vector<double> found = values.to_vector();
    Index wrong = 0;
    for (Index at = 0; at < count; ++at)
      wrong += std::abs(found[at] - obvious(rows[3 * at], rows[3 * at + 1], rows[3 * at + 2])) < 1e-11 ? 0 : 1;
    INFO(text);
    CHECK(wrong == 0);
  }
}

}  // namespace quinkit::evolve
