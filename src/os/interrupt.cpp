#include "os/interrupt.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <thread>
#include <vector>

#include "os/descriptor.hpp"

namespace wattune {
namespace {

std::atomic<int> caught{0};
Pipe wake_up;

constexpr std::array kInterrupts{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

std::vector<int> other_signals() {
  std::vector<int> signals{SIGUSR1, SIGUSR2, SIGALRM,  SIGVTALRM, SIGPROF, SIGXCPU, SIGPWR,
                           SIGURG,  SIGIO,   SIGWINCH, SIGTSTP,   SIGCONT, SIGABRT};
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) signals.push_back(signal);
  return signals;
}

std::atomic<int> report_socket{-1};
std::atomic<pid_t> signal_target{0};
std::atomic<std::uint64_t> held_back{0};  // one bit for each signal
std::atomic<int> handlers_at_work{0};

// Such as that of a write of ours that failed, or of a limit on our own processor time.
bool is_our_own(const siginfo_t& info) {
  const int signal = info.si_signo;
  if (info.si_code <= 0) return info.si_pid == getpid();
  return signal == SIGXCPU || signal == SIGVTALRM || signal == SIGPROF || signal == SIGURG || signal == SIGIO;
}

void pass_on(int signal, siginfo_t* info, void* /*context*/) {
  ++handlers_at_work;
  const int saved = errno, socket = report_socket;
  const SignalReport report{signal, info->si_pid};
  if (socket < 0 && signal == SIGTSTP) {
    raise(SIGSTOP);
  } else if (!is_our_own(*info) &&
             (socket < 0 || send(socket, &report, sizeof report, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)) {
    const pid_t target = signal_target;
    target != 0 ? void(kill(target, signal)) : void(held_back |= std::uint64_t{1} << (signal - 1));
  }
  errno = saved;
  --handlers_at_work;
}

void on_child(int /*signal*/, siginfo_t* /*info*/, void* /*context*/) {
  const int saved = errno;
  [[maybe_unused]] const ssize_t ignored = write(wake_up.write.get(), "", 1);
  errno = saved;
}

void on_interrupt(int signal, siginfo_t* info, void* context) {
  caught = signal;
  pass_on(signal, info, context);
  on_child(signal, info, context);
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  // Otherwise the handlers of signals that come together would run last first.
  sigfillset(&action.sa_mask);
  sigaction(signal, &action, nullptr);
}

bool is_ignored(int signal) {
  struct sigaction action {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

void pass_on_other_signals() {
  for (const int signal : other_signals()) {
    if (!is_ignored(signal)) handle(signal, pass_on);
  }
}

void report_signals(int socket, pid_t job) {
  report_socket = socket;
  signal_target = job;
  // A handler on another thread may still be using the old socket, which is about to be closed.
  while (handlers_at_work > 0) std::this_thread::yield();
  if (job == 0) return;
  const std::uint64_t waiting = held_back.exchange(0);
  for (int signal = 1; signal < NSIG; ++signal) {
    if ((waiting >> (signal - 1) & 1U) != 0) kill(job, signal);
  }
  // The job has inherited the ignoring, as under nohup, but it may yet ask for the signal.
  for (const int signal : other_signals()) handle(signal, pass_on);
  for (const int signal : kInterrupts) {
    if (is_ignored(signal)) handle(signal, pass_on);
  }
}

void stop_by(int signal) {
  struct sigaction stopping {
  }, before{};
  stopping.sa_handler = SIG_DFL;
  const bool was_replaced = sigaction(signal, &stopping, &before) == 0;
  raise(signal);
  if (was_replaced) sigaction(signal, &before, nullptr);
}

void catch_interrupts() {
  if (wake_up.read) return;
  wake_up = make_pipe();
  fcntl(wake_up.read.get(), F_SETFL, O_NONBLOCK);
  fcntl(wake_up.write.get(), F_SETFL, O_NONBLOCK);
  handle(SIGCHLD, on_child);
  for (const int signal : kInterrupts) {
    if (!is_ignored(signal)) handle(signal, on_interrupt);
  }
  // These are caught rather than ignored, because a child would inherit the ignoring.
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    if (!is_ignored(signal)) handle(signal, pass_on);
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

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  raise(signal);
  _exit(128 + signal);
}

}  // namespace wattune
