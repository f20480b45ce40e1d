#include "cli/signals.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace quinkit {
namespace {

std::atomic<int> last_signal = 0;

extern "C" void note_signal(int number) { last_signal = number; }

}  // namespace

void listen_for_stop_requests() {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on a file's size is an error like a full disk
  for (const int number : {SIGUSR1, SIGTERM, SIGINT}) {
    struct sigaction action{};
    action.sa_handler = note_signal;
    action.sa_flags = number == SIGINT ? static_cast<int>(SA_RESTART | SA_RESETHAND) : SA_RESTART;
    sigaction(number, &action, nullptr);
    sigset_t only{};
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);  // a blocked signal is inherited
  }
}

int received_signal() { return last_signal; }

}  // namespace quinkit
