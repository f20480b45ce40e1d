#include <fast_float/fast_float.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <utility>

#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "tasks/evolve/outside/child.hpp"
#include "tasks/evolve/outside/workers.hpp"

namespace quinkit::evolve {
namespace {

constexpr std::size_t longest_answer = 8192;
constexpr double late_first_answer = 10;

// Slurm signals every process of a step, in no fixed order, so a failure may be the first sign of a stop request. It
// counts only if none has come within this many seconds.
constexpr double doubt_after_stop_signal = 3;
constexpr double doubt_after_other_failure = 0.05;

std::optional<double> parse_value(std::string_view line) {
  std::string text(trim(line).substr(trim(line).starts_with('+') ? 1 : 0));
  std::ranges::replace_if(
      text, [](char letter) { return letter == 'D' || letter == 'd'; }, 'e');  // Fortran's exponents
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// None, unless the line has so many numbers between blanks or commas.
std::vector<double> parse_values(std::string_view line, Index count) {
  std::vector<double> values;
  const char* const separators = count == 1 ? "" : " \t,";
  for (line = trim(line); !line.empty();) {
    const std::size_t end = std::min(line.find_first_of(separators), line.size());
    const std::optional<double> value = parse_value(line.substr(0, end));
    if (!value) return {};
    values.push_back(*value);
    line.remove_prefix(std::min(line.find_first_not_of(separators, end), line.size()));
  }
  return std::ssize(values) == count ? values : std::vector<double>();
}

struct Worker {
  /// Started when it is first needed, and again after a failure.
  std::optional<Child> child;
  /// -1 while idle.
  Index candidate = -1;
  std::string question;
  std::size_t sent = 0;
  std::string answer;
  Stopwatch running;
  /// A failure that does not count yet, and the time of `running` from which it does.
  std::string problem;
  double counts_from = 0;
  /// With which Python has told of it, if it has.
  char mark = 0;
};

class CommandWorkers final : public Workers {
 public:
  CommandWorkers(const Communicator& comm, Command command, Index count)
      : comm_(comm), command_(std::move(command)), workers_(count) {}

  ~CommandWorkers() override {
    for (Worker& worker : workers_) {
      if (worker.child) worker.child->close_input();
    }
    for (Worker& worker : workers_) {
      if (worker.child) worker.child->end(2);  // time to tidy up
    }
  }

  Index idle() const override { return std::ranges::count(workers_, -1, &Worker::candidate); }
  bool takes_batches() const override { return false; }

  void start(Index first, std::span<const double> rows) override {
    Worker& worker = *std::ranges::find(workers_, -1, &Worker::candidate);
    if (!worker.child) worker.child.emplace(command_.arguments, command_.folder);
    worker.candidate = first;
    worker.question = fmt::format("{}\n", fmt::join(rows, " "));
    worker.sent = 0;
    worker.running.restart();
  }

  std::vector<Finished> wait(double seconds, std::string& failure) override {
    std::vector<pollfd> pipes;
    for (Worker& worker : workers_) {
      if (worker.candidate < 0 || !worker.problem.empty() || !worker.child) continue;
      const ssize_t written =
          write(worker.child->input(), worker.question.data() + worker.sent, worker.question.size() - worker.sent);
      worker.sent += std::max<ssize_t>(written, 0);
      if (worker.sent < worker.question.size() && (written >= 0 || errno == EAGAIN))
        pipes.push_back({worker.child->input(), POLLOUT, 0});
      pipes.push_back({worker.child->output(), POLLIN, 0});
    }
    const bool has_doubts = std::ranges::any_of(workers_, [](const Worker& worker) { return !worker.problem.empty(); });
    const timespec limit{0, static_cast<long>((has_doubts ? std::min(seconds, 0.01) : seconds) * 1e9)};
    ppoll(pipes.data(), pipes.size(), &limit, nullptr);
    std::vector<Finished> finished;
    for (Worker& worker : workers_) {
      if (worker.candidate < 0) continue;
      std::vector<double> values = worker.problem.empty() ? listen(worker) : std::vector<double>();
      // Even an answer may come from a program whose own child the signal has ended.
      if (comm_.is_stop_requested()) break;
      if (values.empty() && (worker.problem.empty() || worker.running.seconds() < worker.counts_from)) continue;
      if (values.empty() && is_tolerated(worker, failure)) values.assign(command_.objectives, NAN);
      for (const double value : values) finished.push_back({worker.candidate, value});
      worker.candidate = -1;
    }
    return finished;
  }

  std::vector<Finished> abandon() override {
    std::string ignored;
    std::vector<Finished> finished = wait(0, ignored);
    for (Worker& worker : workers_) {
      if (std::exchange(worker.candidate, -1) < 0) continue;
      worker.child.reset();
      worker.answer.clear();
      worker.problem.clear();
      worker.mark = 0;
    }
    return finished;
  }

 private:
  std::string name() const {
    return command_.function.empty() ? "command " + in_quotes(join(command_.arguments, " "))
                                     : "function " + command_.function;
  }

  std::vector<double> listen(Worker& worker) {
    const auto fail = [&](std::string problem, bool by_stop_signal) {
      worker.problem = std::move(problem);
      worker.counts_from =
          worker.running.seconds() + (by_stop_signal ? doubt_after_stop_signal : doubt_after_other_failure);
    };
    const bool is_command = command_.function.empty();
    std::array<char, longest_answer> bytes{};
    const ssize_t count = read(worker.child.value().output(), bytes.data(), bytes.size());
    std::string& answer = worker.answer.append(bytes.data(), std::max<ssize_t>(count, 0));
    answer.erase(0, answer.find_first_not_of(" \t\r\n"));
    if (answer.contains('\n') || answer.size() > longest_answer) {
      std::vector<double> values = parse_values(answer, command_.objectives);
      if (values.empty() && !is_command) {
        worker.mark = answer.front();
        fail(std::string(trim(answer).substr(1)), false);
      } else if (values.empty()) {
        const std::string due =
            command_.objectives == 1 ? "one number was" : fmt::format("{} numbers were", command_.objectives);
        fail(fmt::format("wrote {} where {} due; send any other output to stderr", in_quotes(trim(answer)), due),
             false);
      }
      answer.clear();
      needs_no_hint_ = true;
      return values;
    }
    if (count == 0) {
      const Child::Ending ending = worker.child.value().end(1);
      fail(ending.how + " before it answered" + (is_command ? "; it must answer every line until its input ends" : ""),
           ending.by_stop_signal);
    } else if (count < 0 && command_.timeout && worker.running.seconds() > *command_.timeout) {
      fail(fmt::format("did not answer in {}; {}raise 'timeout'", format_seconds(*command_.timeout),
                       is_command ? "see that it flushes its output, or " : ""),
           false);
    } else if (is_command && worker.running.seconds() > late_first_answer && !std::exchange(needs_no_hint_, true)) {
      comm_.warn_here(
          fmt::format("the objective's command {} has not answered in {}; unless an evaluation takes that long, "
                      "see that it "
                      "flushes its output after each line, as with Python's print(value, flush=True)",
                      in_quotes(join(command_.arguments, " ")), format_seconds(late_first_answer)));
    }
    return {};
  }

  /// Otherwise it sets `failure`.
  bool is_tolerated(Worker& worker, std::string& failure) {
    const char mark = std::exchange(worker.mark, 0);
    const std::string problem = fmt::format("the objective's {} {}", name(), std::exchange(worker.problem, ""));
    const std::string message = fmt::format("given {}, {}", in_quotes(trim(worker.question)), problem);
    if (mark != failure_mark) worker.child.reset();
    worker.answer.clear();
    if (mark == fatal_mark || !command_.counts_failures_as_worst) {
      failure = mark == fatal_mark
                    ? problem
                    : message + (mark == failure_mark ? "; mend that" : "") + ", or set 'on_failure: worst'";
      return false;
    }
    if (!std::exchange(has_warned_, true))
      comm_.warn_here(fmt::format("{}. This and any further failures count as the worst.", message));
    return true;
  }

  Communicator comm_;
  Command command_;
  std::vector<Worker> workers_;
  bool has_warned_ = false;
  bool needs_no_hint_ = false;
};

}  // namespace

std::unique_ptr<Workers> make_command_workers(const Communicator& comm, Command command, Index count) {
  return std::make_unique<CommandWorkers>(comm, std::move(command), count);
}

}  // namespace quinkit::evolve
