#pragma once

#include <sys/types.h>

#include <string>

#include "os/descriptor.hpp"

namespace wattune {

// Reads what is added to a file, as `tail -F` does. The file may not exist yet, and may be cut or replaced.
class FileFollower {
 public:
  struct News {
    std::string bytes;  // only the end, if there is very much
    double t_s = 0;     // when the last of them was written, on the monotonic clock
  };

  // What the file holds already is skipped.
  explicit FileFollower(std::string path);

  News read();
  // As of the last `read`.
  bool is_there() const { return is_there_; }

 private:
  std::string path_;
  Descriptor file_;
  ino_t inode_ = 0;
  off_t offset_ = 0;
  double looked_at_s_;
  bool is_there_ = true;
};

}  // namespace wattune
