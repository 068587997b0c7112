#include "live/loop/handed_steps.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>

#include "base/log.hpp"
#include "base/text.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostHandedAtOnce = 256;

// A scheduler may pass the variable on to another machine, where the same path is some other file.
std::string address_of(const std::string& path) {
  struct stat found {};
  if (stat(path.c_str(), &found) != 0 || !S_ISFIFO(found.st_mode)) return "";
  return fmt::format("{} {} {}", path, found.st_ino, host_name());
}

class HandingLoop : public Loop {
 public:
  HandingLoop(Descriptor pipe, const Goal& goal)
      : pipe_(std::move(pipe)), handed_{monotonic_s(), 0, 0, goal.max_slowdown.value_or(INFINITY)} {}

  // A message that finds the pipe full is dropped, and the next one makes up for it.
  bool step(double work) override {
    handed_.work += work;
    const double now_s = monotonic_s();
    if (!pipe_ || now_s < handed_.t_s + kTickS) return false;
    handed_.t_s = now_s;
    std::ignore = write(pipe_.get(), &handed_, sizeof handed_);
    return false;
  }
  void pause() override {}
  void resume() override {}
  void finish() override {}
  LoopProgress progress() const override { return {.is_left_to_auto = true}; }

 private:
  Descriptor pipe_;
  HandedSteps handed_;
};

}  // namespace

StepsInbox::StepsInbox() : pipe_(make_pipe()) { fcntl(pipe_.read.get(), F_SETFL, O_NONBLOCK); }

// Launchers close the descriptors that their workers would inherit, so the pipe is opened anew by this name.
std::string StepsInbox::address() const {
  return address_of(fmt::format("/proc/{}/fd/{}", getpid(), pipe_.read.get()));
}

std::vector<HandedSteps> StepsInbox::take() {
  std::vector<HandedSteps> handed(kMostHandedAtOnce);
  const ssize_t bytes = read(pipe_.read.get(), handed.data(), handed.size() * sizeof(HandedSteps));
  handed.resize(static_cast<std::size_t>(std::max<ssize_t>(0, bytes)) / sizeof(HandedSteps));
  const double now_s = monotonic_s();
  std::erase_if(handed, [&](const HandedSteps& one) {
    return !(one.t_s <= now_s && one.max_slowdown >= 0) || !std::isfinite(one.loop + one.t_s + one.work);
  });
  return handed;
}

std::unique_ptr<Loop> loop_under_auto(const Goal& goal, bool speaks) {
  const std::string address = environment(kStepsVariable).value_or(""), path = address.substr(0, address.find(' '));
  if (address.empty() || address_of(path) != address) return nullptr;
  // A writer that can also read is never sent SIGPIPE.
  Descriptor pipe(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (!pipe) return nullptr;
  if (speaks) note("`wattune auto` tunes this job, and is handed this loop's steps.");
  return std::make_unique<HandingLoop>(speaks ? std::move(pipe) : Descriptor(), goal);
}

}  // namespace wattune
