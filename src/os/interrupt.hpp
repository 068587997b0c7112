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

// Becomes readable on each of those signals and when a child ends.
int signal_descriptor();
void drain_signal_descriptor();

// The last signal caught, or 0.
int interrupt_signal();
void throw_if_interrupted();

// A signal that another process sent since the last call, or 0. The terminal's reach our children without help.
int take_signal_to_forward();

// From now on, every other signal that a job may use, such as SIGUSR1, goes to the job and leaves this process alone.
void pass_on_other_signals();
// The job's first process, or 0 for none. Signals that came while there was none are sent now.
void set_signal_target(pid_t pid);

[[noreturn]] void die_of(int signal);

}  // namespace wattune
