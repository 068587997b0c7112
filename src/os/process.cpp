#include "os/process.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>

#include "base/log.hpp"
#include "os/descriptor.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "os/output_queue.hpp"
#include "os/output_relay.hpp"
#include "os/signal_forwarder.hpp"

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

// Owns a running job, so that an exception cannot leave a trial behind.
class RunningJob {
 public:
  explicit RunningJob(const ProcessPlan& plan) : plan_(plan), is_trial_(!plan.job_handles_signals), job_{plan.marker} {
    if (job_.marker.empty()) job_.marker = random_token();
    Variables variables = plan.variables;
    variables[kJobVariable] = job_.marker;
    const Streams streams = relayed_streams();
    if (!is_trial_) forwarder_.emplace(plan.words);
    const Spawned child = spawn(plan.words, variables, streams);
    pid_ = child.pid;
    if (forwarder_) forwarder_->forward_to(pid_);
    for (const auto& relay : relays_) {
      if (relay) relay->close_job_end();
    }
    job_.root = identify_process(pid_).value_or(ProcessId{});
    result_.start_s = child.start_s;
  }
  RunningJob(const RunningJob&) = delete;
  RunningJob& operator=(const RunningJob&) = delete;
  ~RunningJob() {
    if (!collected_ && is_trial_) cut_off(ProcessResult::End::stopped);
  }

  ProcessResult finish() {
    if (plan_.on_start) call_back([&] { plan_.on_start(pid_); });
    const double deadline_s = result_.start_s + plan_.timeout_s.value_or(INFINITY);
    double next_check_s = result_.start_s + kCheckEveryS;
    while (!collected_) {
      wait_for_news(std::min(deadline_s, next_check_s));
      if (collect()) break;
      if (const int signal = std::exchange(stopped_by_, 0); signal != 0 && forwarder_) stop_with_job(signal);
      const double now_s = monotonic_s();
      const bool check_due = now_s >= next_check_s;
      if (check_due) next_check_s = now_s + kCheckEveryS;
      if (now_s >= deadline_s) {
        cut_off(ProcessResult::End::timed_out);
      } else if ((is_trial_ && interrupt_signal() != 0) || (check_due && should_stop())) {
        cut_off(ProcessResult::End::stopped);
      }
    }
    forwarder_.reset();
    // A shell that dies of a signal leaves its children running.
    if (is_trial_ && interrupt_signal() != 0) end_job({job_.marker, {}});
    for (int i = 0; i < 2; ++i) {
      if (relays_.at(i)) relays_.at(i)->finish(sink_for(i + 1));
    }
    if (is_trial_) wait_for_queued_output();
    return result_;
  }

 private:
  Streams relayed_streams() {
    Streams streams = plan_.streams;
    const auto relay_to = [&](std::unique_ptr<OutputRelay>& relay, int& destination) {
      if (!plan_.on_output || (plan_.leaves_files_alone && is_regular_file(destination))) return;
      relay = OutputRelay::to(destination, !is_trial_);
      if (relay) destination = relay->job_end();
    };
    relay_to(relays_[0], streams.out);
    if (!relays_[0] || is_trial_ || !is_same_file(plan_.streams.out, plan_.streams.err)) {
      relay_to(relays_[1], streams.err);
    } else if (streams.out != plan_.streams.out) {
      streams.err = streams.out;
    }
    return streams;
  }

  // Trouble of our own must not end a job that runs for its own sake.
  void call_back(const std::function<void()>& call) {
    try {
      call();
    } catch (const std::exception& error) {
      if (is_trial_) throw;
      if (!std::exchange(has_warned_, true)) warn("{}\nThe command runs on.", error.what());
    }
  }

  bool should_stop() {
    bool answer = false;
    if (plan_.should_stop) call_back([&] { answer = plan_.should_stop(); });
    return answer;
  }

  OutputSink sink_for(int stream) {
    return [this, stream](std::string_view bytes) { call_back([&] { plan_.on_output(stream, bytes); }); };
  }

  void attend_to_output() {
    for (int i = 0; i < 2; ++i) {
      if (relays_.at(i)) relays_.at(i)->attend(job_, sink_for(i + 1));
    }
  }

  void wait_for_news(double until_s) {
    std::vector<pollfd> watched{{signal_descriptor(), POLLIN, 0}};
    double seconds = until_s - monotonic_s();
    for (const auto& relay : relays_) {
      if (relay) relay->prepare_wait(watched, seconds);
    }
    const double before_s = uptime_s();
    poll(watched.data(), watched.size(), std::max(0, static_cast<int>(std::ceil(seconds * 1e3))));
    result_.end_s = monotonic_s();
    if (uptime_s() - before_s > kCheckEveryS + kSuspendedAfterS) result_.was_suspended = true;
    drain_signal_descriptor();
    attend_to_output();
  }

  void stop_with_job(int signal) {
    for (int i = 0; i < 2; ++i) {
      if (relays_.at(i)) relays_.at(i)->catch_up(sink_for(i + 1));
    }
    // An editor puts the terminal's modes back just before it stops, and the shell needs them.
    attend_to_output();
    forwarder_->stop_with_job(signal);
  }

  bool collect() {
    int status = 0;
    rusage usage{};
    if (wait4(pid_, &status, WNOHANG | WUNTRACED | WCONTINUED, &usage) != pid_) return false;
    if (WIFSTOPPED(status) || WIFCONTINUED(status)) {
      result_.was_suspended = true;
      stopped_by_ = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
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
    end_job(job_);
    // The first answer may only say that it was stopped or continued.
    if (!collect()) collect();
    collected_ = true;
    result_.end = why;
  }

  const ProcessPlan& plan_;
  bool is_trial_;
  Job job_;
  std::array<std::unique_ptr<OutputRelay>, 2> relays_;
  std::optional<SignalForwarder> forwarder_;
  pid_t pid_ = 0;
  int stopped_by_ = 0;
  bool collected_ = false, has_warned_ = false;
  ProcessResult result_;
};

}  // namespace

ProcessResult run_process(const ProcessPlan& plan) {
  catch_interrupts();
  throw_if_interrupted();
  if (!plan.job_handles_signals) return RunningJob(plan).finish();
  queue_messages();
  try {
    return RunningJob(plan).finish();
  } catch (const CannotRun& error) {
    throw error.as_from_a_shell();
  }
}

}  // namespace wattune
