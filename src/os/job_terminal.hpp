#pragma once

#include <termios.h>

#include <optional>

#include "os/descriptor.hpp"
#include "os/job.hpp"

namespace wattune {

// A pseudo-terminal that stands in for the real one as a job's output, so that we can read along. The job's input and
// its controlling terminal stay the real ones.
class JobTerminal {
 public:
  // Nothing if `real` is no terminal, or there is none to be had.
  static std::optional<JobTerminal> in_place_of(int real);

  int our_end() const { return our_end_.get(); }
  Descriptor open_job_end() const;

  // Gives the real terminal any mode that the job has set.
  void pass_on_modes();
  // Gives the job's terminal the size of the real one. True if that has changed.
  bool pass_on_size() const;

  // Pagers and editors read their keys from the terminal that they write to. What is typed is passed on only while such
  // a program waits for it, since it is otherwise meant for a reader of the real terminal.
  void pass_on_keys(const Job& job);
  // To wait on, or -1 while keys are lying there that are not for us.
  int keys_descriptor() const { return leaves_keys_ ? -1 : keys_.get(); }
  bool leaves_keys() const { return leaves_keys_; }

 private:
  explicit JobTerminal(int real) : real_(real) {}
  bool is_read_by(const Job& job) const;

  int real_;
  Descriptor our_end_, probe_, keys_;
  std::string path_;
  termios modes_{};
  bool leaves_keys_ = false;
};

}  // namespace wattune
