#include "os/output_keeper.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <vector>

#include "base/error.hpp"
#include "os/files.hpp"

namespace wattune {

OutputKeeper::OutputKeeper(int from, int to) {
  Pipe lifeline = make_pipe();
  // Other threads may hold locks, so everything that the child needs is made ready before the fork.
  std::vector<int> inherited;
  for (const std::string& name : list_folder("/proc/self/fd")) inherited.push_back(std::stoi(name));
  pid_ = fork();
  if (pid_ < 0) throw work_failed("cannot fork: {}", last_error());
  if (pid_ > 0) {
    lifeline_ = std::move(lifeline.write);
    return;
  }
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  for (const int descriptor : inherited) {
    if (descriptor != from && descriptor != to && descriptor != lifeline.read.get()) close(descriptor);
  }
  std::array<char, 1U << 14> bytes{};
  if (read(lifeline.read.get(), bytes.data(), 1) == 0) fcntl(from, F_SETFL, 0);
  for (ssize_t count = 0; (count = read(from, bytes.data(), bytes.size())) > 0;) {
    if (!write_all(to, {bytes.data(), static_cast<std::size_t>(count)})) break;
  }
  _exit(0);
}

void OutputKeeper::dismiss() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(std::exchange(pid_, 0), nullptr, 0));
}

}  // namespace wattune
