#include "os/interrupt.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <vector>

#include "os/descriptor.hpp"

namespace wattune {
namespace {

std::atomic<int> caught{0};
std::atomic<int> to_forward{0};
Pipe wake_up;

void on_signal(int signal, siginfo_t* info, void* /*context*/) {
  const int saved = errno;
  if (signal != SIGCHLD && signal != SIGPIPE && signal != SIGXFSZ) {
    caught = signal;
    // A hang-up from the kernel may reach the session's leader alone.
    if (info->si_code != SI_KERNEL || signal == SIGHUP) to_forward = signal;
  }
  [[maybe_unused]] const ssize_t ignored = write(wake_up.write.get(), "", 1);
  errno = saved;
}

std::atomic<pid_t> signal_target{0};
std::atomic<std::uint64_t> held_back{0};  // one bit for each signal

void pass_on(int signal, siginfo_t* info, void* /*context*/) {
  const int saved = errno;
  // The terminal's own signals reach the job without us.
  if (info->si_code != SI_KERNEL) {
    const pid_t target = signal_target;
    target != 0 ? void(kill(target, signal)) : void(held_back |= std::uint64_t{1} << (signal - 1));
  }
  if (signal == SIGTSTP) raise(SIGSTOP);
  errno = saved;
}

}  // namespace

void pass_on_other_signals() {
  std::vector<int> signals{SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGXCPU, SIGPWR, SIGURG, SIGWINCH, SIGTSTP, SIGCONT};
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) signals.push_back(signal);
  for (const int signal : signals) {
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) continue;
    action.sa_sigaction = pass_on;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

void set_signal_target(pid_t pid) {
  signal_target = pid;
  const std::uint64_t waiting = pid != 0 ? held_back.exchange(0) : 0;
  for (int signal = 1; signal <= 64; ++signal) {
    if ((waiting >> (signal - 1) & 1U) != 0 && signal != SIGTSTP) kill(pid, signal);
  }
}

void catch_interrupts() {
  if (wake_up.read) return;
  wake_up = make_pipe();
  fcntl(wake_up.read.get(), F_SETFL, O_NONBLOCK);
  fcntl(wake_up.write.get(), F_SETFL, O_NONBLOCK);
  // SIGPIPE and SIGXFSZ are caught rather than ignored, because a child would inherit the ignoring.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD, SIGPIPE, SIGXFSZ}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN && signal != SIGCHLD) continue;
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP;
    sigaction(signal, &action, nullptr);
  }
}

int signal_descriptor() { return wake_up.read.get(); }

void drain_signal_descriptor() {
  std::array<char, 256> bytes{};
  [[maybe_unused]] const ssize_t ignored = read(wake_up.read.get(), bytes.data(), bytes.size());
}

int interrupt_signal() { return caught; }

void throw_if_interrupted() {
  if (caught != 0) throw Interrupted(caught);
}

int take_signal_to_forward() { return to_forward.exchange(0); }

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  raise(signal);
  _exit(128 + signal);
}

}  // namespace wattune
