#include "text/progress.hpp"

#include <unistd.h>

#include "base/log.hpp"
#include "os/descriptor.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr int kBarWidth = 24;
constexpr double kRedrawS = 0.1;

}  // namespace

Progress::Progress(std::size_t steps)
    : steps_(steps),
      on_terminal_(isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb"),
      start_s_(monotonic_s()) {}

void Progress::begin(const std::string& label) {
  label_ = label;
  if (on_terminal_) return advance_to(0);
  if (!label.empty()) note("{} of {}: {}", skipped_ + finished_ + 1, steps_, label);
}

void Progress::finish_elsewhere(const std::string& label) {
  if (!on_terminal_) begin(label);
  finish();
  label_ = label;
  advance_to(0);
}

void Progress::advance_to(double share_of_step) {
  const double now_s = monotonic_s();
  if (!on_terminal_ || now_s < drawn_s_ + kRedrawS) return;
  drawn_s_ = now_s;
  const double done = static_cast<double>(finished_) + share_of_step,
               left = static_cast<double>(steps_ - skipped_) - done;
  const double share = 1 - left / static_cast<double>(steps_);
  const auto seconds = static_cast<long>(done > 0 ? (now_s - start_s_) * left / done : 0);
  const std::string remaining =
      done > 0 ? fmt::format("{}:{:02}:{:02} left", seconds / 3600, seconds / 60 % 60, seconds % 60) : "";
  write_all(STDERR_FILENO, fmt::format("\r\033[K[{:<{}}] {:3.0f}%  {:<13} {:.30}",
                                       std::string(static_cast<std::size_t>(share * kBarWidth), '='), kBarWidth,
                                       100 * share, remaining, printable(label_)));
}

void Progress::report_failure(const Measurement& run) {
  clear();
  warn("{}{}{}: {}", run.workload, run.setting.empty() ? "" : " at ", to_text(run.setting), run.detail);
}

void Progress::clear() {
  if (std::exchange(drawn_s_, 0) > 0) write_all(STDERR_FILENO, "\r\033[K");
}

}  // namespace wattune
