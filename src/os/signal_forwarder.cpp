#include "os/signal_forwarder.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>

#include "base/text.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"

namespace wattune {
namespace {

// Slurm and systemd signal a job's processes one by one, and `timeout` signals its child and then the group. Signals
// from one sender that are this close together are taken for one.
constexpr double kOneSendingS = 0.1;
// On a loaded machine, we may get to a signal this much later than the helper does.
constexpr double kLatestReportS = 5;
constexpr int kLookEveryMs = 10;

// Reports that carry these in place of a signal are orders to the helper.
enum HelperOrder : int { kJobIs = -1, kWakeUsWithJob = -2, kWeAreAwake = -3 };

void give_order(const HelperProcess& helper, HelperOrder order, pid_t job = 0) {
  const SignalReport message{order, job};
  send(helper.socket(), &message, sizeof message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool is_stopped(pid_t pid) {
  std::array<char, 128> text{};
  fmt::format_to(text.data(), "/proc/{}/stat", pid);
  const Descriptor file(open(text.data(), O_RDONLY));
  const std::string_view status(text.data(), std::max<ssize_t>(0, read(file.get(), text.data(), text.size())));
  return status.substr(std::min(status.rfind(')'), status.size())).starts_with(") T");
}

// Stands outside our process group, and answers for each signal that it is asked about whether that has reached it.
void serve_as_outsider(int socket) {
  prctl(PR_SET_DUMPABLE, 0);
  for (int signal = 0; recv(socket, &signal, sizeof signal, 0) > 0;) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, signal);
    bool has_come = false;
    for (const timespec at_once{}; sigtimedwait(&asked, nullptr, &at_once) > 0;) has_come = true;
    send(socket, &has_come, sizeof has_come, MSG_NOSIGNAL);
  }
}

// The helper's side.
class SignalWitness {
 public:
  SignalWitness(pid_t parent, int outsider) : parent_(parent), outsider_(outsider) {}

  void serve(int socket) {
    // This hides which program it is from `pidof wattune`.
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t all;
    sigfillset(&all);
    const int own_signals = signalfd(-1, &all, SFD_NONBLOCK);
    for (bool is_waiting = false;; is_waiting = pass_on_what_is_due() || wakes_parent_) {
      std::array<pollfd, 2> watched{{{socket, POLLIN, 0}, {own_signals, POLLIN, 0}}};
      poll(watched.data(), watched.size(), is_waiting ? kLookEveryMs : -1);
      for (signalfd_siginfo info{}; read(own_signals, &info, sizeof info) > 0;)
        hear({static_cast<int>(info.ssi_signo), static_cast<pid_t>(info.ssi_pid)});
      SignalReport report{};
      const ssize_t size = recv(socket, &report, sizeof report, MSG_DONTWAIT);
      if (size == 0) return;
      if (size > 0) take(report);
      if (wakes_parent_ && !is_stopped(job_)) kill(parent_, SIGCONT);
    }
  }

 private:
  // What is known of one signal.
  struct History {
    pid_t heard_from = 0, reported_by = 0;
    double heard_s = -INFINITY, due_s = 0;
    bool awaits_report = false;
    int to_pass_on = 0;
    double group_due_s = INFINITY;

    bool was_just_heard() const { return monotonic_s() < heard_s + (awaits_report ? kLatestReportS : kOneSendingS); }
    double next_due_s() const { return std::min(group_due_s, to_pass_on > 0 ? due_s : INFINITY); }
  };

  void hear(const SignalReport& heard) {
    History& history = histories_.at(heard.signal);
    const bool was_reported = history.to_pass_on > 0 && history.reported_by == heard.sender;
    history = {.heard_from = heard.sender,
               .reported_by = history.reported_by,
               .heard_s = monotonic_s(),
               .due_s = history.due_s,
               .awaits_report = !was_reported,
               .to_pass_on = was_reported ? 0 : history.to_pass_on,
               .group_due_s = std::min(history.group_due_s, monotonic_s() + kOneSendingS)};
    // SIGCONT makes the kernel drop a SIGTSTP that we have not read yet, which would then seem not to have reached the
    // job.
    if (heard.signal == SIGCONT) histories_[SIGTSTP].to_pass_on = 0;
  }

  void take(const SignalReport& report) {
    if (report.signal == kJobIs) job_ = report.sender;
    if (report.signal < 0) return void(wakes_parent_ = report.signal == kWakeUsWithJob);
    // What the job sends to its parent must not come back to it.
    if (report.sender == getpid() || (job_ != 0 && report.sender == job_)) return;
    if (report.signal == SIGTSTP && histories_[SIGCONT].was_just_heard()) return;
    History& history = histories_.at(report.signal);
    const double now_s = monotonic_s();
    if (report.sender == history.heard_from && history.was_just_heard()) {
      if (std::exchange(history.awaits_report, false)) history.heard_s = now_s;
      return;
    }
    if (history.to_pass_on++ == 0) history.due_s = now_s + kOneSendingS;
    history.reported_by = report.sender;
  }

  // In the order in which they came, since it matters for SIGTSTP and SIGCONT. True if more are waiting.
  bool pass_on_what_is_due() {
    auto* const first = std::ranges::min_element(histories_, {}, &History::next_due_s);
    const double due_s = first->next_due_s();
    if (std::isinf(due_s)) return false;
    if (job_ == 0 || monotonic_s() < due_s) return true;
    const auto signal = static_cast<int>(first - histories_.begin());
    if (due_s == first->group_due_s) {
      first->group_due_s = INFINITY;
      pass_on_to_jobs_group(signal);
    } else {
      --first->to_pass_on;
      kill(job_, signal);
    }
    return true;
  }

  // Without us the job would lead our group, and so could not have left it by making one of its own, as `timeout` does.
  // A signal that went to every process has reached it all the same.
  void pass_on_to_jobs_group(int signal) const {
    bool went_to_all = false;
    if (send(outsider_, &signal, sizeof signal, MSG_NOSIGNAL) > 0) recv(outsider_, &went_to_all, sizeof went_to_all, 0);
    if (!went_to_all && getpgrp() == parent_ && getpgid(job_) == job_) kill(-job_, signal);
  }

  pid_t parent_, job_ = 0;
  int outsider_;
  bool wakes_parent_ = false;
  std::array<History, NSIG> histories_;
};

}  // namespace

// The titles hold the job's command, so that `pkill -f train.py` finds the helpers whenever it finds the job and us.
SignalForwarder::SignalForwarder(const Words& command)
    : outsider_("job-signals " + join(command, " "), {}, serve_as_outsider),
      helper_("job-signals " + join(command, " "), {outsider_.socket()},
              [parent = getpid(), outsider = outsider_.socket()](int socket) {
                SignalWitness(parent, outsider).serve(socket);
              }) {
  setpgid(outsider_.pid(), 0);
  report_signals(helper_.socket(), 0);
}

SignalForwarder::~SignalForwarder() {
  report_signals(-1, 0);
  helper_.end();
  outsider_.end();
}

void SignalForwarder::forward_to(pid_t job) {
  give_order(helper_, kJobIs, job);
  report_signals(helper_.socket(), job);
}

void SignalForwarder::stop_with_job(int signal) const {
  give_order(helper_, kWakeUsWithJob);
  stop_by(signal);
  give_order(helper_, kWeAreAwake);
}

}  // namespace wattune
