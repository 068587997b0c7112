#include "os/output_relay.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "os/job_terminal.hpp"
#include "os/output_queue.hpp"
#include "os/spawn.hpp"

namespace wattune {
namespace {

using OutputBuffer = std::array<char, 1U << 16>;
constexpr double kOfferKeysEveryS = 0.02;

// For a trial whose output nobody else wants. With no helper in between, it is seen the moment it is written.
class DiscardedOutput : public OutputRelay {
 public:
  DiscardedOutput() { fcntl(pipe_.read.get(), F_SETFL, O_NONBLOCK); }

  int job_end() const override { return pipe_.write.get(); }
  void close_job_end() override { pipe_.write = Descriptor(); }
  void prepare_wait(std::vector<pollfd>& watched, double& /*seconds*/) const override {
    watched.push_back({pipe_.read.get(), POLLIN, 0});
  }
  void attend(const Job& /*job*/, const OutputSink& see) override { read_some(see); }

  // Bounded, because a daemon that the job left behind may write for ever.
  void finish(const OutputSink& see) override {
    for (int reads = 0; reads < 32 && read_some(see); ++reads) {
    }
  }

 private:
  bool read_some(const OutputSink& see) {
    OutputBuffer buffer;
    const ssize_t count = read(pipe_.read.get(), buffer.data(), buffer.size());
    if (count == 0) pipe_.read = Descriptor();
    if (count > 0) see({buffer.data(), static_cast<std::size_t>(count)});
    return count > 0;
  }

  Pipe pipe_ = make_pipe();
};

// The job writes the file itself, and so learns of a full disk. Unlike a FileFollower, this skips nothing.
class FollowedOutput : public OutputRelay {
 public:
  FollowedOutput(int file, Descriptor reader) : file_(file), reader_(std::move(reader)), offset_(written_end()) {}

  int job_end() const override { return file_; }
  void attend(const Job& /*job*/, const OutputSink& see) override { finish(see); }

  void finish(const OutputSink& see) override {
    OutputBuffer buffer;
    const off_t end = written_end();
    if (end < offset_) offset_ = 0;
    for (ssize_t count = 0; offset_ < end; offset_ += count) {
      count = pread(reader_.get(), buffer.data(), std::min<std::size_t>(buffer.size(), end - offset_), offset_);
      if (count <= 0) return;
      see({buffer.data(), static_cast<std::size_t>(count)});
    }
  }

 private:
  off_t written_end() const {
    struct stat file {};
    return (fcntl(file_, F_GETFL) & O_APPEND) != 0 && fstat(file_, &file) == 0 ? file.st_size
                                                                               : lseek(file_, 0, SEEK_CUR);
  }

  int file_;
  Descriptor reader_;
  off_t offset_;
};

// For a pipe, a socket or a terminal.
class CopiedOutput : public OutputRelay {
 public:
  CopiedOutput(int destination, std::optional<JobTerminal> terminal) : terminal_(std::move(terminal)) {
    Pipe pipe = terminal_ ? Pipe{{}, terminal_->open_job_end()} : make_pipe();
    copier_ = std::make_shared<OutputCopier>(terminal_ ? terminal_->our_end() : pipe.read.get(), destination);
    job_end_ = std::move(pipe.write);
  }

  int job_end() const override { return job_end_.get(); }
  void close_job_end() override { job_end_ = Descriptor(); }

  void prepare_wait(std::vector<pollfd>& watched, double& seconds) const override {
    watched.push_back({copier_->descriptor(), POLLIN, 0});
    if (!terminal_) return;
    watched.push_back({terminal_->keys_descriptor(), POLLIN, 0});
    if (terminal_->leaves_keys()) seconds = std::min(seconds, kOfferKeysEveryS);
  }

  void attend(const Job& job, const OutputSink& see) override {
    copier_->read(see);
    // The real terminal has hung up, and so must the job's.
    if (copier_->descriptor() < 0) terminal_.reset();
    if (!terminal_) return;
    terminal_->pass_on_modes();
    // The real terminal has told the job already, but it may have asked for the new size before we had passed it on.
    if (terminal_->pass_on_size()) signal_job(job, SIGWINCH);
    terminal_->pass_on_keys(job);
  }

  void catch_up(const OutputSink& see) override {
    if (terminal_) copier_->catch_up(see);
  }

  void finish(const OutputSink& see) override {
    if (terminal_) terminal_->pass_on_modes();
    terminal_.reset();
    copier_->read_rest(see);
    queue_output([copier = copier_] { copier->wait_until_delivered(); });
  }

 private:
  std::optional<JobTerminal> terminal_;
  std::shared_ptr<OutputCopier> copier_;
  Descriptor job_end_;
};

bool is_null_device(const struct stat& file) {
  struct stat null {};
  return S_ISCHR(file.st_mode) && fstat(null_device(), &null) == 0 && file.st_rdev == null.st_rdev;
}

}  // namespace

std::unique_ptr<OutputRelay> OutputRelay::to(int destination, bool is_attended) {
  struct stat file {};
  fstat(destination, &file);
  if (!is_attended && is_null_device(file)) return std::make_unique<DiscardedOutput>();
  // A file may hold other jobs' lines too, and a trial's time must be its own.
  if (!is_attended) return std::make_unique<CopiedOutput>(destination, std::nullopt);
  if (S_ISREG(file.st_mode)) {
    Descriptor reader(open(fmt::format("/proc/self/fd/{}", destination).c_str(), O_RDONLY | O_CLOEXEC));
    return reader ? std::make_unique<FollowedOutput>(destination, std::move(reader)) : nullptr;
  }
  auto terminal = JobTerminal::in_place_of(destination);
  if (!terminal && !S_ISFIFO(file.st_mode) && !S_ISSOCK(file.st_mode) && !is_null_device(file)) return nullptr;
  return std::make_unique<CopiedOutput>(destination, std::move(terminal));
}

}  // namespace wattune
