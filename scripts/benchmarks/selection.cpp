// Prints the median seconds of drawing 2^20 parents from 2^20 members: by tournaments of 3, and by roulette.
// After each comes the parents' mean value.

#include "solvers/evolve/selection.hpp"

#include <fmt/format.h>

#include "core/random.hpp"
#include "core/runtime.hpp"
#include "core/stopwatch.hpp"

namespace quinkit::evolve {
namespace {

double median_seconds(const std::function<void()>& work) {
  std::vector<double> times(21);
  for (double& seconds : times) {
    const Stopwatch watch;
    work();
    fence_device();
    seconds = watch.seconds();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void measure() {
  constexpr int size = 1 << 20;
  const RandomStream random(0, "benchmark");
  std::vector<Fitness> members(size);
  for (int at = 0; at < size; ++at) members[at] = Fitness{0, random.uniforms(at)[0]};
  const DeviceArray<Fitness> fitness(members);
  const DeviceArray<int> chosen(size);
  DeviceArray<Index> sums;
  const Drawing drawing{fitness.data(), size, random.for_kernels(), 1, chosen.data(), size};
  const auto report = [&](double seconds) {
    double sum = 0;
    for (const int parent : chosen.to_vector()) sum += members[parent].value;
    fmt::print("{} {}\n", seconds, sum / size);
  };
  report(median_seconds([&] { select_by_tournament(drawing, 3); }));
  report(median_seconds([&] { select_by_roulette(drawing, extremes_of(fitness.data(), size), sums); }));
}

}  // namespace
}  // namespace quinkit::evolve

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  MPI_Init(&count, &arguments);
  {
    const quinkit::Runtime runtime{quinkit::Context(MPI_COMM_WORLD)};
    quinkit::evolve::measure();
  }
  MPI_Finalize();
}
