#pragma once

#include "cli/build_facts.hpp"
#include "cli/failures.hpp"
#include "cli/progress.hpp"
#include "cli/show.hpp"
#include "run/observer.hpp"
#include "run/results.hpp"

namespace quinkit {

inline void print_file(const std::string& kind, const std::string& path) {
  fmt::print("{}: {}\n", kind, display_path(path));
}

/// Rank 0 prints results on stdout, and all else on stderr.
class Terminal final : public Observer {
 public:
  Terminal(const Communicator& comm, const KokkosRuntime& runtime, const Failures& failures)
      : comm_(comm), runtime_(runtime), failures_(failures) {}

  void on_start() override { print_banner(comm_, runtime_); }

  void on_note(const std::string& line) override {
    if (comm_.is_root()) fmt::print(stderr, "{}\n", line);
  }

  std::function<void(const Task&)> watch(const std::string& stage, const std::string& step) override {
    return [display = std::make_shared<ProgressDisplay>(comm_.is_root(), stage, step)](const Task& task) {
      display->update(task);
    };
  }

  void await_all(const Outcome& failure) override { failures_.await_all(failure); }
  void on_abandon(const Outcome& outcome) override { failures_.end_process(outcome); }
  void on_result(const std::string& path) override { print_summary(path, false); }
  void on_comparison(const Comparison& comparison) override { print_comparison(comparison); }
  void on_file(const std::string& kind, const std::string& path) override { print_file(kind, path); }

 private:
  const Communicator& comm_;
  const KokkosRuntime& runtime_;
  const Failures& failures_;
};

}  // namespace quinkit
