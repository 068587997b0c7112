#pragma once

#include <termios.h>

#include <functional>
#include <optional>

#include "os/output_keeper.hpp"

namespace wattune {

// Takes one of a job's output streams to its destination, and lets us read it on the way.
class OutputRelay {
 public:
  // A job that `is_attended` runs for its own sake. It finds a terminal where the destination is one, and its output
  // goes on if we are killed.
  OutputRelay(int destination, bool is_attended);

  int job_end() const { return job_end_.get(); }
  // Call it once the job has its own copy.
  void close_job_end() { job_end_ = Descriptor(); }

  // To wait on. It is -1 once the stream has ended.
  int descriptor() const { return our_end_.get(); }
  // Passes on some of what has arrived. False if there was nothing.
  bool pass_on(const std::function<void(std::string_view)>& see);

  // Gives the job's terminal the size of the real one, and the real one any input mode that the job has set. True if
  // the size has changed.
  bool match_terminal();

 private:
  bool open_terminal();

  int destination_;
  Descriptor our_end_, job_end_;
  std::optional<termios> modes_;  // of the job's terminal, if it has one
  std::optional<OutputKeeper> keeper_;
};

}  // namespace wattune
