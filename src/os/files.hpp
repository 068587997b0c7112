#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/descriptor.hpp"

namespace wattune {

// For /proc, /sys and our own small files. Empty when it cannot be opened, with the cause in `errno`.
std::optional<std::string> read_small_file(const std::string& path);

// The names in a folder, sorted; none when it cannot be read.
std::vector<std::string> list_folder(const std::string& path);

// Creates the folder with `mode`, and its parents, unless it exists.
void make_folder(const std::string& path, mode_t mode);

// Writes a file that appears whole on `commit` or not at all, so that a failure never costs the old one.
// "-" is standard output; devices and pipes are written in place.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  void flush();
  [[noreturn]] void fail() const;

  std::string path_;
  std::string draft_;
  Descriptor file_;
  std::string buffer_;
};

// Throws bad_input if `out` is one of the `inputs`.
void refuse_overwriting(const std::string& out, const std::vector<std::string>& inputs);

void write_file(const std::string& path, std::string_view bytes);

}  // namespace wattune
