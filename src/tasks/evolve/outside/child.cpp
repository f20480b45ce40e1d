#include "tasks/evolve/outside/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>
#include <utility>

#include "core/error.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"

namespace quinkit::evolve {
namespace {

/// With them, a program that uses MPI would try to join this job.
std::vector<char*> environment_without_launcher() {
  constexpr std::array prefixes{"OMPI_", "OPAL_",  "ORTE_",     "PRTE_",     "PMIX_",
                                "PMI_",  "HYDRA_", "SLURM_PMI", "SLURM_STEP"};
  std::vector<char*> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("OMPI_ALLOW_RUN_AS_ROOT") ||
        std::ranges::none_of(prefixes, [&](const char* prefix) { return text.starts_with(prefix); }))
      kept.push_back(*entry);
  }
  kept.push_back(nullptr);
  return kept;
}

std::array<int, 2> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    refuse("no pipe to the objective's command can be made: {}; lower 'workers'", std::strerror(errno));
  return ends;
}

/// Starts a program in a process group of its own. Returns 0, or the number of the error.
int spawn(pid_t& process, const std::vector<std::string>& arguments, const std::string& folder, int input, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  const int error =
      posix_spawnp(&process, words.front(), &actions, &attributes, words.data(), environment_without_launcher().data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) process = 0;
  return error;
}

}  // namespace

Child::Child(const std::vector<std::string>& arguments, const std::string& folder) {
  std::signal(SIGPIPE, SIG_IGN);  // a child that has died is noticed from its output
  const std::array<int, 2> to = make_pipe();
  const std::array<int, 2> from = make_pipe();
  const int error = spawn(process_, arguments, folder, to[0], from[1]);
  close(to[0]);
  close(from[1]);
  input_ = to[1];
  output_ = from[0];
  if (error != 0) {
    end(0);
    refuse(
        "the objective's command {} cannot be started in {}: {}; give it as a list of the program and its arguments, "
        "or for a Python function name the 'interpreter'",
        in_quotes(arguments.front()), folder, std::strerror(error));
  }
  fcntl(input_, F_SETFL, O_NONBLOCK);
  fcntl(output_, F_SETFL, O_NONBLOCK);
  start_watchdog();
}

/// A killed rank runs no destructor, but its pipes close. PR_SET_PDEATHSIG would miss the program's own children.
void Child::start_watchdog() {
  const std::array<int, 2> ends = make_pipe();
  const std::string script =
      fmt::format("trap '' USR1 TERM INT HUP; read line; kill -s KILL -- -{} 2>/dev/null", process_);
  spawn(watchdog_, {"/bin/sh", "-c", script}, "/", ends[0], STDERR_FILENO);
  close(ends[0]);
  lifeline_ = ends[1];
}

void Child::close_input() {
  if (input_ >= 0) close(std::exchange(input_, -1));
}

Child::Ending Child::end(double seconds) {
  close_input();
  siginfo_t ending{};
  if (process_ != 0) {
    // It is left unreaped until its group is killed, so that its number cannot have gone to another process.
    for (const Stopwatch waited; waitid(P_PID, process_, &ending, WEXITED | WNOHANG | WNOWAIT) == 0 &&
                                 ending.si_pid == 0 && waited.seconds() < seconds;)
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    kill(-process_, SIGKILL);
    if (watchdog_ != 0) {
      kill(watchdog_, SIGKILL);
      waitpid(std::exchange(watchdog_, 0), nullptr, 0);
    }
    if (lifeline_ >= 0) close(std::exchange(lifeline_, -1));
    waitpid(std::exchange(process_, 0), nullptr, 0);
  }
  if (output_ >= 0) close(std::exchange(output_, -1));
  if (ending.si_pid == 0) return {"closed its output"};
  const bool has_exited = ending.si_code == CLD_EXITED;
  const int signal = has_exited ? ending.si_status - 128 : ending.si_status;
  return {fmt::format("{} {}", has_exited ? "exited with status" : "was killed by signal", ending.si_status),
          signal == SIGUSR1 || signal == SIGTERM || signal == SIGINT};
}

}  // namespace quinkit::evolve
