#pragma once

#include <string>

#include "os/descriptor.hpp"

namespace wattune {

// A file to which lines are added as they come. Adding never waits and never throws: once a line cannot be written,
// as on a full disk or into a pipe that nobody empties, it warns and the file ends there.
class LineFile {
 public:
  // Throws bad_input if the file cannot be made.
  explicit LineFile(std::string path);

  void add(const std::string& line);

 private:
  std::string path_;
  Descriptor file_;
};

}  // namespace wattune
