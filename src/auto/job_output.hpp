#pragma once

#include "live/witness/printed_progress.hpp"
#include "os/file_follower.hpp"

namespace wattune {

// What one job prints: what is handed to it, and what goes to the files that it follows.
class JobOutput {
 public:
  explicit JobOutput(NumberFinder finder) : printed_(std::move(finder)) {}

  // Any thread may hand it output.
  PrintedProgress& printed() { return printed_; }
  const PrintedProgress& printed() const { return printed_; }

  // Each file is followed once, whatever it is called. Whatever is not a regular file is left alone.
  void follow_file(const std::string& path);
  // The standard output and the standard error of this process.
  void follow_process(pid_t pid);

  std::vector<Mark> take_marks();

 private:
  struct Log {
    std::string path;
    FileFollower follower;
    int stream = 0;
  };

  int free_stream() const;

  PrintedProgress printed_;
  std::vector<Log> logs_;
};

}  // namespace wattune
