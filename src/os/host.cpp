#include "os/host.hpp"

#include <fmt/chrono.h>
#include <pwd.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"

namespace wattune {

double monotonic_s() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double thread_cpu_s() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

void sleep_for_s(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

Clock& real_clock() {
  struct RealClock : Clock {
    double now_s() const override { return monotonic_s(); }
    void sleep_for_s(double seconds) override { wattune::sleep_for_s(seconds); }
  };
  static RealClock clock;
  return clock;
}

std::string utc_now() { return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))); }

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string user_folder(const char* xdg_variable, const char* below_home) {
  if (const auto folder = environment(xdg_variable)) return *folder + "/wattune";
  std::optional<std::string> home = environment("HOME");
  if (const passwd* user = home ? nullptr : getpwuid(geteuid())) home = user->pw_dir;
  if (!home) throw bad_input("this user has no home folder; set HOME");
  return fmt::format("{}/{}/wattune", *home, below_home);
}

std::string sysfs_folder() { return environment("WATTUNE_SYSFS_DIR").value_or("/sys"); }

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

std::string boot_id() { return std::string(trim(read_small_file("/proc/sys/kernel/random/boot_id").value_or(""))); }

std::string random_token() {
  std::array<std::uint64_t, 2> bits{};
  if (getentropy(bits.data(), sizeof bits) != 0) throw work_failed("no source of random numbers: {}", last_error());
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

}  // namespace wattune
