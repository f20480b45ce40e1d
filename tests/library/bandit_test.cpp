#include <quinkit/bandit.hpp>

#include "library/support.hpp"

namespace quinkit::test {
namespace {

constexpr Index rows = 200;
constexpr Index actions = 3;

/// LinUCB on two features, a row at a time, with the inverse of each A written out.
std::vector<bandit::Action> play_plainly(const std::vector<double>& contexts, const std::vector<double>& rewards,
                                         const std::vector<bandit::Action>& first) {
  struct Arm {
    double xx = 1, xy = 0, yy = 1, rx = 0, ry = 0;
  };
  std::array<Arm, actions> arms;
  std::vector<bandit::Action> chosen;
  for (Index row = 0; row < rows; ++row) {
    const double x = contexts[2 * row];
    const double y = contexts[2 * row + 1];
    std::array<double, actions> scores{};
    for (Index action = 0; action < actions; ++action) {
      const Arm& arm = arms.at(action);
      const double determinant = arm.xx * arm.yy - arm.xy * arm.xy;
      const double u = (arm.yy * x - arm.xy * y) / determinant;
      const double v = (arm.xx * y - arm.xy * x) / determinant;
      scores.at(action) = u * arm.rx + v * arm.ry + std::sqrt(u * x + v * y);
    }
    // Untried actions tie, and the seed decides among them.
    const auto best = static_cast<bandit::Action>(std::max_element(scores.begin(), scores.end()) - scores.begin());
    chosen.push_back(scores.at(first[row]) == scores.at(best) ? first[row] : best);
    Arm& arm = arms.at(chosen.back());
    const double reward = rewards[row * actions + chosen.back()];
    arm = {arm.xx + x * x, arm.xy + x * y, arm.yy + y * y, arm.rx + reward * x, arm.ry + reward * y};
  }
  return chosen;
}

}  // namespace

TEST_CASE("LinUCB chooses as the textbook does, on any ranks and after a restore") {
  const std::vector<double> contexts = normals(2 * rows, 1);
  const std::vector<double> rewards = normals(actions * rows, 2);
  const auto start = [&](const Context& context, const Communicator& comm) {
    return bandit::start(context, uneven_share(comm, contexts, 2), {actions}, {.intercept = false, .batch = 1},
                         {.rewards = uneven_share(comm, rewards, actions)});
  };
  const bandit::Result<double> result = start(all_ranks(), world()).finish();
  const std::vector<bandit::Action> chosen = gathered(world(), result.actions);
  CHECK(result.actions.size() == uneven_share(world(), contexts, 2).rows);
  CHECK(chosen == play_plainly(contexts, rewards, chosen));

  double total = 0;
  for (Index row = 0; row < rows; ++row) total += rewards[row * actions + chosen[row]];
  CHECK(result.baselines.value_or(bandit::Baselines()).mean_reward == Approx(total / rows));

  const bandit::Result<double> resumed = finish_elsewhere(50, start);
  CHECK(gathered(alone(), resumed.actions) == chosen);
  CHECK(resumed.model.weights == result.model.weights);
}

TEST_CASE("a model that learned from a log picks the best allowed action") {
  const std::vector<double> contexts = normals(rows, 3);
  std::vector<bandit::Action> taken(rows);
  std::vector<double> earned(rows);
  for (Index row = 0; row < rows; ++row) {
    taken[row] = static_cast<bandit::Action>(row % actions);
    earned[row] = (taken[row] - 1) * contexts[row];
  }
  const bandit::Options options{.policy = bandit::Policy::greedy, .ridge = 1e-9};
  const auto learn = [&] {
    return bandit::learn(all_ranks(), uneven_share(world(), contexts, 1), {actions}, options,
                         {uneven_share(world(), taken, 1), uneven_share(world(), earned, 1)})
        .model;
  };
  const bandit::Model model = learn();

  const std::vector<double> fresh{-1, 1, 1};
  const std::vector<std::uint32_t> allowed{0b111, 0b111, 0b011};
  auto solver = bandit::start(all_ranks(), uneven_share(world(), fresh, 1), model, options, {},
                              uneven_share(world(), allowed, 1));
  CHECK(gathered(world(), solver.finish().actions) == std::vector<bandit::Action>{0, 2, 1});

  check_refuses([&] { bandit::select(Context(), View(fresh), model, {.ridge = 1e-9, .minimize = true}); },
                {"minimize"});
  taken.back() = actions;
  check_refuses(learn, {"row 199", "none of the model's actions"});
}

}  // namespace quinkit::test
