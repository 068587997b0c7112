#include "control/ownership.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "device/simulated_device.hpp"
#include "os/descriptor.hpp"

namespace wattune {
namespace {

// No process can have a number this high, so it stands for one of the host's.
constexpr pid_t kHostPid = 1 << 23;

// A child that has all our files open, and lives as long as this does.
class IdleChild {
 public:
  IdleChild() : pipe_(make_pipe()), pid_(fork()) {
    if (pid_ != 0) return;
    pipe_.write = Descriptor();
    char byte = 0;
    _exit(static_cast<int>(read(pipe_.read.get(), &byte, 1)));
  }
  IdleChild(const IdleChild&) = delete;
  IdleChild& operator=(const IdleChild&) = delete;
  ~IdleChild() {
    pipe_.write = Descriptor();
    waitpid(pid_, nullptr, 0);
  }

 private:
  Pipe pipe_;
  pid_t pid_;
};

TEST(Ownership, AsManyOfTheHostsNumbersAreTheJobsAsItHasProcessesThatCompute) {
  SimulatedClock clock;
  const auto card = std::make_shared<SimulatedDevice>(clock);
  card->device_file = std::filesystem::canonical(testing::TempDir()) / fmt::format("wattune-device-{}", getpid());
  const Job job{"", identify_process(getpid()).value()};
  const auto is_shared = [&](std::vector<GpuProcess> listed) {
    card->listed = std::move(listed);
    return !find_rivals({card->gpu()}, job, clock).empty();
  };
  const IdleChild does_not_compute;
  const Descriptor device(open(card->device_file.c_str(), O_CREAT | O_RDONLY | O_CLOEXEC, 0600));
  EXPECT_FALSE(is_shared({{kHostPid}}));
  EXPECT_TRUE(is_shared({{kHostPid}, {kHostPid + 1}}));

  const IdleChild computes;
  EXPECT_FALSE(is_shared({{kHostPid}, {kHostPid + 1}, {kHostPid + 2, true}}));
  EXPECT_TRUE(is_shared({{kHostPid}, {kHostPid + 1}, {kHostPid + 2}}));
  // Where the job shows under its own number, or the other process can be seen, there is no doubt.
  EXPECT_TRUE(is_shared({{getpid()}, {kHostPid}}));
  EXPECT_TRUE(is_shared({{getppid()}}));
  std::filesystem::remove(card->device_file);
}

}  // namespace
}  // namespace wattune
