#pragma once

#include <sys/types.h>

#include <exception>

namespace wattune {

// Unwinds to `main`, which then dies of the signal, as a shell expects.
class Interrupted : public std::exception {
 public:
  explicit Interrupted(int signal) : signal_(signal) {}
  int signal() const { return signal_; }
  const char* what() const noexcept override { return "interrupted"; }

 private:
  int signal_;
};

// From now on SIGINT, SIGTERM, SIGHUP and SIGQUIT are noted instead of ending the process. One that was ignored,
// as under nohup, stays ignored.
void catch_interrupts();

// Becomes readable on each of those signals and when a child ends or stops.
int signal_descriptor();
void drain_signal_descriptor();

// The last signal caught, or 0.
int interrupt_signal();
void throw_if_interrupted();

// From now on, every other signal that a job may use, such as SIGUSR1, is kept for the job and leaves this process
// alone.
void pass_on_other_signals();

struct SignalReport {
  int signal;
  pid_t sender;
};
// Every signal that we get is from now on reported on this socket, or sent straight to the job if that fails. Signals
// that came before are sent to the job now. `report_signals(-1, 0)` ends that.
void report_signals(int socket, pid_t job);

// Stops this process as the signal would, until it is continued.
void stop_by(int signal);

[[noreturn]] void die_of(int signal);

}  // namespace wattune
