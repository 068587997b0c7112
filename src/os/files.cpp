#include "os/files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"

namespace wattune {

namespace fs = std::filesystem;

namespace {

// The reader of a named pipe may have been started just after us.
constexpr double kWaitForReaderS = 5, kLookForReaderEveryS = 0.02;
constexpr int kLookForSignalEveryMs = 1000;

// A plain open would wait for a reader for ever, and a signal that we catch would not end that.
Descriptor open_named_pipe(const std::string& path) {
  for (const double end_s = monotonic_s() + kWaitForReaderS;; sleep_for_s(kLookForReaderEveryS)) {
    Descriptor pipe(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK));
    if (pipe || errno != ENXIO) return pipe;
    if (monotonic_s() >= end_s || interrupt_signal() != 0)
      throw work_failed("cannot write {}: nobody reads this pipe", path);
  }
}

// After a signal that asks us to end, it gives up on a reader that has stopped reading.
bool write_unless_interrupted(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0 && errno != EAGAIN) return false;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
    pollfd request{fd, POLLOUT, 0};
    if (written < 0 && poll(&request, 1, kLookForSignalEveryMs) == 0 && interrupt_signal() != 0) {
      errno = EINTR;
      return false;
    }
  }
  return true;
}

}  // namespace

std::optional<std::string> read_small_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  return read_all(file.get());
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator(); entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

void make_folder(const std::string& path, mode_t mode) {
  std::error_code ignored;
  fs::create_directories(fs::path(path).parent_path(), ignored);
  if (mkdir(path.c_str(), mode) != 0 && !fs::is_directory(path, ignored)) {
    throw work_failed("cannot create the folder {}: {}", path, last_error());
  }
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (path_ == "-" || path_ == "/dev/stdout") {
    file_ = Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    path_ = "standard output";
  } else if (exists && S_ISFIFO(old.st_mode)) {
    file_ = open_named_pipe(path_);
  } else if (exists && !S_ISREG(old.st_mode)) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    if (exists) path_ = fs::canonical(path_);
    draft_ = fmt::format("{}.{:.8}.tmp", path_, random_token());
    file_ = Descriptor(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? old.st_mode : 0666));
  }
  if (!file_)
    throw Error(errno == ENOSPC ? Fault::work_failed : Fault::bad_input,
                fmt::format("cannot write {}: {}", path_, last_error()));
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() > (1U << 16)) flush();
}

void OutputFile::commit() {
  flush();
  if (draft_.empty()) return;
  if (fsync(file_.get()) != 0 || rename(draft_.c_str(), path_.c_str()) != 0) fail();
  draft_.clear();
}

void OutputFile::flush() {
  if (!write_unless_interrupted(file_.get(), buffer_)) fail();
  buffer_.clear();
}

void OutputFile::fail() const { throw work_failed("cannot write {}: {}", path_, last_error()); }

void refuse_overwriting(const std::string& out, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (std::filesystem::equivalent(out, input, ignored))
      throw bad_input("writing {} would destroy the input {}", out, input);
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace wattune
