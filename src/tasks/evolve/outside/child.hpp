#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace quinkit::evolve {

/// A program with pipes to its input and from its output, neither of which blocks. It runs without a shell, without
/// the MPI launcher's variables, and in a process group of its own, so that a stop request from a terminal reaches
/// Quinkit alone. That group is killed when this process ends, in whatever way.
class Child {
 public:
  struct Ending {
    /// Such as "exited with status 1".
    std::string how;
    /// By one of the signals that ask Quinkit to stop, or with the status that a shell gives for those.
    bool by_stop_signal = false;
  };

  /// Refuses a program that cannot be started.
  Child(const std::vector<std::string>& arguments, const std::string& folder);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { end(0); }

  int input() const { return input_; }
  int output() const { return output_; }
  void close_input();
  /// Gives it this long to exit, and kills its group.
  Ending end(double seconds);

 private:
  void start_watchdog();

  pid_t process_ = 0;
  int input_ = -1;
  int output_ = -1;
  /// Kills the group once `lifeline_` closes.
  pid_t watchdog_ = 0;
  int lifeline_ = -1;
};

}  // namespace quinkit::evolve
