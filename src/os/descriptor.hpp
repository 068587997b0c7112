#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace wattune {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

struct Pipe {
  Descriptor read;
  Descriptor write;
};

// Neither end is inherited by a program that we start.
Pipe make_pipe();

bool is_regular_file(int fd);
// Whether both lead to one file, pipe or terminal.
bool is_same_file(int one, int other);

bool write_all(int fd, std::string_view bytes);
std::string read_all(int fd);
bool wait_readable(int fd, double seconds);

// The text of `errno`.
std::string last_error();

}  // namespace wattune
