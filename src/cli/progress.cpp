#include "cli/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/text.hpp"

namespace quinkit {
namespace {

constexpr std::string_view clear_line = "\r\x1b[K";
// Before both have passed, the pace is mostly that of setting up.
constexpr double telling_seconds = 2;
constexpr Index telling_steps = 3;

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressDisplay::ProgressDisplay(bool visible, std::string stage, std::string step)
    : visible_(visible), on_terminal_(isatty(STDERR_FILENO) != 0), stage_(std::move(stage)), step_(std::move(step)) {}

ProgressDisplay::~ProgressDisplay() {
  if (visible_ && on_terminal_) std::fwrite(clear_line.data(), 1, clear_line.size(), stderr);
}

void ProgressDisplay::update(const Task& task) {
  ++steps_;
  const double now = running_.seconds();
  if (!visible_ || now < next_display_) return;
  next_display_ = now + (on_terminal_ ? 0.2 : std::clamp(now / 2, 1.0, 60.0));
  // Since the last display, because a first step may be far longer than the rest.
  const double rate = static_cast<double>(steps_ - steps_at_display_) / (now - seconds_at_display_);
  steps_at_display_ = steps_;
  seconds_at_display_ = now;

  const Progress progress = task.progress();
  std::string pace;
  if (now >= telling_seconds && steps_ >= telling_steps) {
    pace = fmt::format(", {}/s", format_real(rate, 3));
    const double left = static_cast<double>(progress.total - progress.done) * progress.relative_cost / rate;
    if (left >= 1 && left < 1e7) pace += fmt::format(", at most {} left", format_seconds(left));
  }
  if (!on_terminal_) {
    fmt::print(stderr, "{}: {}{}\n", stage_, describe_progress(progress, step_), pace);
    return;
  }
  constexpr Index bar_width = 16;
  const std::string filled(bar_width * progress.done / std::max<Index>(progress.total, 1), '#');
  const std::string line =
      fmt::format("{} [{:<{}}] {}/{}{}{}{}", stage_, filled, bar_width, format_count(progress.done),
                  format_count(progress.total), pace, progress.detail.empty() ? "" : ", ", progress.detail);
  fmt::print(stderr, "{}{}", clear_line, line.substr(0, terminal_width() - 1));
}

}  // namespace quinkit
