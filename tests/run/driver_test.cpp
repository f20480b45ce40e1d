#include <csignal>

#include "run/run.hpp"
#include "support.hpp"

namespace quinkit::test {
namespace {

struct Recorder final : Observer {
  void on_note(const std::string& line) override { notes += line + "\n"; }
  std::function<void(const Task&)> watch(const std::string& /*stage*/, const std::string& /*step*/) override {
    return [this](const Task&) { ++steps; };
  }

  std::string notes;
  Index steps = 0;
};

}  // namespace

TEST_CASE("the driver takes each step once, however it is stopped") {
  const Folder folder;
  RunRequest request{
      .config = folder.write("run.yaml",
                             "stages:\n"
                             "  a: {task: evolve, objective: sphere, bounds: {x: [-1, 1]}, generations: 4}\n"
                             "  b: {task: evolve, objective: ackley, bounds: {x: [-1, 1]}, generations: 9}\n"),
      .output = folder.path() + "/run.h5"};
  Recorder recorder;
  const auto run = [&] { return run_experiment(world(), request, {}, recorder); };

  request.max_steps = 7;
  CHECK(run() == Status::stopped);
  CHECK(recorder.steps == 7);

  request.max_steps.reset();
  request.signal = [&] { return world().is_root() && recorder.steps >= 10 ? SIGTERM : 0; };
  CHECK(run() == Status::stopped);
  CHECK(recorder.steps == 10);
  CHECK(recorder.notes.find("Stopped by SIGTERM") != std::string::npos);

  request.signal = [] { return 0; };
  CHECK(run() == Status::finished);
  CHECK(recorder.steps == 5 + 10);
  CHECK(run() == Status::finished);
  CHECK(recorder.steps == 5 + 10);

  request.redo = {"a"};
  CHECK(run() == Status::finished);
  CHECK(recorder.steps == 5 + 10 + 5);
}

}  // namespace quinkit::test
