#include "os/process.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>

#include "os/descriptor.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "os/output_relay.hpp"

namespace wattune {
namespace {

constexpr double kCheckEveryS = 0.25;
// A wait that overruns by this much means that we were stopped, or the machine was.
constexpr double kSuspendedAfterS = 1;
constexpr long kPeakSlackKib = 1024;  // the kernel counts resident pages in batches

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6;
}

// Unlike the monotonic clock, this one goes on while the machine sleeps.
double uptime_s() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

// Owns a running job, so that an exception cannot leave it behind.
class RunningJob {
 public:
  explicit RunningJob(const ProcessPlan& plan) : plan_(plan), marker_(plan.marker) {
    if (marker_.empty()) marker_ = random_token();
    Variables variables = plan.variables;
    variables[kJobVariable] = marker_;
    Streams streams = plan.streams;
    const auto relay_to = [&](std::optional<OutputRelay>& relay, int& destination) {
      if (!plan.on_output || (plan.leaves_files_alone && is_regular_file(destination))) return;
      destination = relay.emplace(destination, plan.job_handles_signals).job_end();
    };
    relay_to(relays_[0], streams.out);
    if (relays_[0] && plan.job_handles_signals && is_same_file(plan.streams.out, plan.streams.err)) {
      streams.err = streams.out;
    } else {
      relay_to(relays_[1], streams.err);
    }
    const Spawned child = spawn(plan.words, variables, streams);
    for (auto& relay : relays_) {
      if (relay) relay->close_job_end();
    }
    pid_ = child.pid;
    if (plan.job_handles_signals) set_signal_target(pid_);
    result_.start_s = child.start_s;
  }
  RunningJob(const RunningJob&) = delete;
  RunningJob& operator=(const RunningJob&) = delete;
  ~RunningJob() {
    set_signal_target(0);
    if (!collected_) cut_off(ProcessResult::End::stopped);
  }

  ProcessResult finish() {
    if (plan_.on_start) plan_.on_start(pid_);
    const double deadline_s = result_.start_s + plan_.timeout_s.value_or(INFINITY);
    double next_check_s = result_.start_s + kCheckEveryS;
    while (!collected_) {
      wait_for_news(std::min(deadline_s, next_check_s));
      if (collect()) break;
      forward(take_signal_to_forward());
      const double now_s = monotonic_s();
      const bool check_due = now_s >= next_check_s;
      if (check_due) next_check_s = now_s + kCheckEveryS;
      if (now_s >= deadline_s) {
        cut_off(ProcessResult::End::timed_out);
      } else if ((interrupt_signal() != 0 && !plan_.job_handles_signals) ||
                 (check_due && plan_.should_stop && plan_.should_stop())) {
        cut_off(ProcessResult::End::stopped);
      }
    }
    // A shell that dies of a signal leaves its children running.
    if (interrupt_signal() != 0) end_job({marker_, {}});
    // Bounded, because a daemon that the job left behind may write for ever.
    for (int reads = 0; reads < 32 && relay_output(); ++reads) {
    }
    return result_;
  }

 private:
  Job job() const { return {marker_, identify_process(pid_).value_or(ProcessId{})}; }

  void forward(int signal) const {
    // A shell ignores SIGINT while its child runs, expecting the terminal to have told them both.
    if (signal == SIGINT) return signal_job(job(), signal);
    if (signal != 0) kill(pid_, signal);
  }

  void wait_for_news(double until_s) {
    const auto readable = [](const auto& relay) { return pollfd{relay ? relay->descriptor() : -1, POLLIN, 0}; };
    std::array<pollfd, 3> watched{{{signal_descriptor(), POLLIN, 0}, readable(relays_[0]), readable(relays_[1])}};
    const double before_s = uptime_s();
    poll(watched.data(), watched.size(), std::max(0, static_cast<int>(std::ceil((until_s - monotonic_s()) * 1e3))));
    result_.end_s = monotonic_s();
    if (uptime_s() - before_s > kCheckEveryS + kSuspendedAfterS) result_.was_suspended = true;
    drain_signal_descriptor();
    for (auto& relay : relays_) {
      // The terminal has told the job already, but it may have asked for the new size before we had passed it on.
      if (relay && relay->match_terminal()) signal_job(job(), SIGWINCH);
    }
    if (watched[1].revents != 0 || watched[2].revents != 0) relay_output();
  }

  bool relay_output() {
    bool any = false;
    for (int i = 0; i < 2; ++i) {
      if (auto& relay = relays_.at(i))
        any = relay->pass_on([&](std::string_view bytes) { plan_.on_output(i + 1, bytes); }) || any;
    }
    return any;
  }

  bool collect() {
    int status = 0;
    rusage usage{};
    if (wait4(pid_, &status, WNOHANG | WUNTRACED | WCONTINUED, &usage) != pid_) return false;
    if (WIFSTOPPED(status) || WIFCONTINUED(status)) {
      result_.was_suspended = true;
      return false;
    }
    result_.end = WIFEXITED(status) ? ProcessResult::End::exited : ProcessResult::End::signalled;
    result_.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    result_.user_s = seconds_of(usage.ru_utime);
    result_.system_s = seconds_of(usage.ru_stime);
    // Linux starts a child's peak at its parent's, so one that is no higher says nothing about the child.
    rusage own{};
    getrusage(RUSAGE_SELF, &own);
    if (usage.ru_maxrss > own.ru_maxrss + kPeakSlackKib)
      result_.peak_memory_bytes = static_cast<double>(usage.ru_maxrss) * 1024;
    return collected_ = true;
  }

  void cut_off(ProcessResult::End why) {
    end_job(job());
    // The first answer may only say that it was stopped or continued.
    if (!collect()) collect();
    collected_ = true;
    result_.end = why;
  }

  const ProcessPlan& plan_;
  std::string marker_;
  std::array<std::optional<OutputRelay>, 2> relays_;
  pid_t pid_ = 0;
  bool collected_ = false;
  ProcessResult result_;
};

}  // namespace

ProcessResult run_process(const ProcessPlan& plan) {
  catch_interrupts();
  throw_if_interrupted();
  return RunningJob(plan).finish();
}

}  // namespace wattune
