// Preloaded, it is the amdgpu driver behind the files that tests/amd_tree.py makes. The card on PCI bus 0x10 + N is
// board N. It refuses what Linux 6.12 refuses, and adds every write that it is given to the file `amd_writes`.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdarg>
#include <cstdint>
#include <cstring>
#include <optional>
#include <sstream>
#include <thread>

#include "machine.hpp"

using namespace stand_in;

namespace {

constexpr std::string_view kBusPrefix = "/0000:1", kRenderNodes = "/dev/dri/renderD";
constexpr unsigned kFirstRenderNode = 128;
constexpr double kLeastCapW = 100, kMostCapW = 350;
// The values of amd_level. 2 stands for "low".
constexpr double kAuto = 0, kManual = 1;

struct DriverFile {
  Board* gpu;
  std::string name;
};

std::optional<DriverFile> driver_file(std::string_view path) {
  const std::size_t at = path.rfind(kBusPrefix);
  if (at == std::string_view::npos) return std::nullopt;
  return DriverFile{&board(path[at + kBusPrefix.size()] - '0'), std::string(path.substr(path.rfind('/') + 1))};
}

std::string whole(double number) { return std::to_string(std::llround(number)); }

// A first die's sensor also covers the next board, its second die.
double joules_until(Board& gpu, double t_s) {
  return gpu.joules_until(t_s) + (gpu["has_second_die"] != 0 ? (&gpu + 1)->joules_until(t_s) : 0);
}

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// Version 1.9 packs tagged values without padding. The unit stands in the bits above the type.
std::string tagged_table(std::uint64_t energy) {
  const auto tag = [](std::uint64_t type, std::uint64_t id, std::uint64_t values) {
    return bytes_of<std::uint64_t>(3ULL << 24 | type << 20 | id << 10 | values);
  };
  const std::string entries = tag(2, 0, 1) + "ab" + tag(0, 40, 3) + "abc" + tag(6, 8, 2) + std::string(16, 'x') +
                              tag(6, 7, 1) + bytes_of(energy) + tag(4, 9, 1) + "abcd";
  return bytes_of<std::uint16_t>(8 + entries.size()) + "\1\x09" + bytes_of<std::uint32_t>(5) + entries;
}

// With `suspends`, a card sleeps unless it works or was woken that many seconds ago.
bool is_suspended(Board& gpu) {
  return gpu["suspends"] != 0 && now_s() > gpu["awake_until"] && gpu.busy_share(now_s(), gpu["suspends"]) == 0;
}

void wake(Board& gpu) { gpu["awake_until"] = now_s() + gpu["suspends"]; }

std::string metrics_table(Board& gpu) {
  const int version = static_cast<int>(gpu["metrics_version"]);
  std::string table(128, '\xff');
  table.replace(0, 4, {'\x80', 0, 1, static_cast<char>(version)});
  const double joules =
      gpu["has_counter"] != 0 ? gpu["counter_gain"] * joules_until(gpu, std::floor(now_s() * 1e3) / 1e3) : 677;
  const auto count = static_cast<std::uint64_t>(joules * 65536);
  if (version == 9) return tagged_table(count);
  std::memcpy(table.data() + (version == 5 ? 88 : version == 6 ? 16 : 24), &count, sizeof count);
  return table;
}

std::optional<std::string> content_of(const DriverFile& file) {
  Board& gpu = *file.gpu;
  const std::string& name = file.name;
  const double busy = gpu.busy_share(now_s(), 0.1), window_s = gpu["window_s"], updated_s = gpu.last_update_s();
  if (name == "power1_average" || name == "power1_input")
    return whole(gpu["has_power"] * 1e6 * (joules_until(gpu, updated_s) - joules_until(gpu, updated_s - window_s)) /
                 window_s);
  if (name == "power1_cap") return whole(1e3 * gpu["limit_mw"]);
  if (name == "runtime_status") return is_suspended(gpu) ? "suspended\n" : "active\n";
  if (name == "gpu_metrics") return metrics_table(gpu);
  if (name == "gpu_busy_percent") return whole(100 * busy);
  if (name == "mem_busy_percent") return whole(100 * busy * gpu["memory_share"]);
  if (name == "freq1_input") return whole(1e6 * (busy > 0 ? gpu.core_mhz() : gpu["core_floor"].load()));
  if (name == "power_dpm_force_performance_level")
    return std::array{"auto\n", "manual\n", "low\n"}.at(static_cast<int>(gpu["amd_level"]));
  if (name != "pp_od_clk_voltage") return std::nullopt;
  // It shows what has been written, whether or not that is committed.
  return "OD_SCLK:\n0: " + whole(gpu["od_floor"]) + "Mhz\n1: " + whole(gpu["od_ceiling"]) +
         "Mhz\nOD_MCLK:\n0: 97Mhz\n1: 5000MHz\n" + std::string(40, '\0') + "OD_VDDGFX_OFFSET:\n" +
         whole(gpu["undervolt_mv"]) + "mV\n" + std::string(40, '\0') + "OD_RANGE:\nSCLK:     600Mhz       3000Mhz\n";
}

bool take_range_command(Board& gpu, const std::string& command) {
  std::istringstream words(command);
  char verb = 0;
  double level = -1, mhz = 0;
  words >> verb >> level >> mhz;
  if (gpu["amd_level"] != kManual && gpu["radeon"] == 0) return false;
  if (verb == 'r') gpu["undervolt_mv"] = 0, gpu["od_floor"] = kLowestMhz, gpu["od_ceiling"] = kTopMhz;
  if (verb == 's') {
    if (mhz < kLowestMhz || mhz > 3000 || (level == 0 ? mhz > gpu["od_ceiling"] : level != 1 || mhz < gpu["od_floor"]))
      return false;
    gpu[level == 0 ? "od_floor" : "od_ceiling"] = mhz;
    return true;
  }
  if ((verb != 'c' && verb != 'r') || gpu["od_floor"] >= gpu["od_ceiling"]) return false;
  gpu["core_floor"] = gpu["od_floor"].load();
  gpu["core_lock"] = gpu["od_ceiling"].load();
  return true;
}

bool take_write(const DriverFile& file, const std::string& text) {
  Board& gpu = *file.gpu;
  if (gpu["failing_writes"] > 0) return gpu["failing_writes"] -= 1, false;
  gpu["writes"] += 1;
  wake(gpu);
  if (file.name == "pp_od_clk_voltage") return take_range_command(gpu, text);
  if (file.name == "power_dpm_force_performance_level") {
    if (text != "auto" && text != "manual") return false;
    gpu["amd_level"] = text == "auto" ? kAuto : kManual;
    // No file shows this.
    if (text == "auto" && gpu["radeon"] != 0) gpu["game_clock_cap"] = 1;
    return true;
  }
  const double watts = std::floor(std::strtod(text.c_str(), nullptr) / 1e6);
  if (file.name != "power1_cap" || gpu["has_limit"] == 0 || watts < kLeastCapW || watts > kMostCapW) return false;
  gpu["limit_mw"] = 1e3 * watts;
  return true;
}

void log_write(const std::string& line) {
  const std::string path = std::getenv("STAND_IN_DIR") + std::string("/amd_writes");
  const auto log = static_cast<int>(syscall(SYS_openat, AT_FDCWD, path.c_str(), O_WRONLY | O_APPEND | O_CREAT, 0666));
  syscall(SYS_write, log, line.data(), line.size());
  close(log);
}

}  // namespace

extern "C" {

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,clang-analyzer-valist.Uninitialized)
int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const unsigned mode = (flags & O_CREAT) != 0 ? va_arg(rest, unsigned) : 0;
  va_end(rest);
  if (std::string_view(path).starts_with(kRenderNodes)) {
    wake(board(std::strtoul(path + kRenderNodes.size(), nullptr, 10) - kFirstRenderNode));
    return memfd_create("render", MFD_CLOEXEC);
  }
  const auto file = access(path, F_OK) == 0 ? driver_file(path) : std::nullopt;
  const bool writes = (flags & O_ACCMODE) != O_RDONLY;
  if (file && (*file->gpu)["lost"] != 0) return errno = ENODEV, -1;
  if (file && writes && (*file->gpu)["denied"] != 0) return errno = EACCES, -1;
  // Sysfs holds even root to a file's mode.
  if (struct stat status{}; file && writes && stat(path, &status) == 0 && (status.st_mode & S_IWUSR) == 0)
    return errno = EACCES, -1;
  const auto content = file && !writes ? content_of(*file) : std::nullopt;
  const bool needs_card = file && !writes && (content ? file->name != "runtime_status" : file->name == "unique_id");
  if (needs_card && is_suspended(*file->gpu)) return errno = EBUSY, -1;
  if (!content) return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags, mode));
  const int copy = memfd_create("amdgpu", MFD_CLOEXEC);
  syscall(SYS_pwrite64, copy, content->data(), content->size(), 0);
  return copy;
}

// C++ streams open their files with this, and AMD's library uses them.
FILE* fopen64(const char* path, const char* mode) {
  static const auto next = reinterpret_cast<decltype(&fopen64)>(dlsym(RTLD_NEXT, "fopen64"));
  if (mode[0] != 'r' || access(path, F_OK) != 0 || !driver_file(path)) return next(path, mode);
  return fdopen(open(path, O_RDONLY), mode);
}

ssize_t write(int descriptor, const void* bytes, size_t size) {
  static const auto next = reinterpret_cast<decltype(&write)>(dlsym(RTLD_NEXT, "write"));
  // A signal handler may write, so nothing is allocated before it is known to be one of the driver's files.
  std::array<char, 32> link{};
  std::array<char, 1024> path{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
  const auto file =
      readlink(link.data(), path.data(), path.size() - 1) > 0 && std::strstr(path.data(), "/devices/") != nullptr
          ? driver_file(path.data())
          : std::nullopt;
  if (!file) return next(descriptor, bytes, size);
  std::string text(static_cast<const char*>(bytes), size);
  text.erase(text.find_last_not_of('\n') + 1);
  log_write(file->name + " " + text + "\n");
  // A real write takes a moment, in which a kill can land.
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  const bool is_taken = take_write(*file, text);
  if (((*file->gpu)["dies_after_writes"] -= 1) == 0) raise(SIGKILL);
  return is_taken ? static_cast<ssize_t>(size) : (errno = EINVAL, -1);
}

// An unbuffered C++ stream writes its empty buffer and then the text.
ssize_t writev(int descriptor, const iovec* parts, int count) {
  if (count == 2 && parts[0].iov_len == 0) return write(descriptor, parts[1].iov_base, parts[1].iov_len);
  return syscall(SYS_writev, descriptor, parts, count);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,clang-analyzer-valist.Uninitialized)

}  // extern "C"
