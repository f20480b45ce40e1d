// Clouds of particles drift apart and diffuse. The simulation clusters them where they lie, and takes the determinant
// of each cloud's covariance, which diffusion predicts. It ends with status 1 if the two disagree.

#include <cmath>
#include <cstdio>
#include <quinkit/determinant.hpp>
#include <quinkit/kmeans.hpp>
#include <random>

namespace {

constexpr int clouds = 4;
constexpr int steps = 50;
constexpr double kick = 0.1;

/// x, y and z of each of this rank's particles.
std::vector<double> simulate(int rank) {
  std::mt19937 generator(rank);
  std::normal_distribution<double> noise(0, kick);
  const quinkit::Index particles = quinkit::Index{8000} * (rank + 1);  // the ranks need not hold equally many
  std::vector<double> positions(3 * particles);
  for (int step = 0; step < steps; ++step) {
    for (double& coordinate : positions) coordinate += noise(generator);
    for (quinkit::Index particle = 0; particle < particles; ++particle)
      positions[3 * particle] += static_cast<double>(particle % clouds);
  }
  return positions;
}

bool analyse(const quinkit::Context& context) {
  const quinkit::Runtime runtime(context);
  const std::vector<double> positions = simulate(context.rank());

  const auto clusters = quinkit::kmeans::fit(context, quinkit::View(positions, 3), {.k = clouds, .covariances = true});

  // Every rank has all covariances, so each takes their determinants alone.
  const quinkit::View matrices(clusters.covariances.data(), clouds, 9);
  const auto volumes = quinkit::determinant::of_batch(quinkit::Context(), matrices).dets;

  const double expected = std::pow(steps * kick * kick, 3);
  bool agrees = true;
  for (int cloud = 0; cloud < clouds; ++cloud) {
    if (context.rank() == 0)
      std::printf("cloud %d: determinant %.4f, expected %.4f\n", cloud, volumes[cloud], expected);
    agrees = agrees && std::abs(volumes[cloud] / expected - 1) < 0.25;
  }
  return agrees;
}

}  // namespace

int main() {
#if QUINKIT_MPI
  int threading = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  // The last of several ranks has other work, such as writing output, and never calls Quinkit.
  const bool simulates = rank < size - 1 || size == 1;
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, simulates ? 0 : 1, rank, &part);
  const bool agrees = !simulates || analyse(quinkit::Context(part));
  MPI_Comm_free(&part);
  MPI_Finalize();
#else
  const bool agrees = analyse(quinkit::Context());
#endif
  return agrees ? 0 : 1;
}
