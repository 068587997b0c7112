#include "device/amd/sysfs.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "base/text.hpp"
#include "device/knob_errors.hpp"
#include "os/files.hpp"

namespace wattune::amd {
namespace {

constexpr double kHighestCredibleMhz = 20000;

// Every number that stands before "MHz", in either letter case.
std::vector<unsigned> clocks_in_line(const std::string& line) {
  std::vector<unsigned> clocks;
  for (std::size_t end = line.find("mhz"); end != std::string::npos; end = line.find("mhz", end + 1)) {
    const std::size_t start = end == 0 ? 0 : line.find_last_not_of("0123456789", end - 1) + 1;
    if (const auto mhz = parse_number(line.substr(start, end - start)); mhz && *mhz < kHighestCredibleMhz)
      clocks.push_back(static_cast<unsigned>(*mhz));
  }
  return clocks;
}

Descriptor opened_to_write(const std::string& path, int flags) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC | flags));
  if (file) return file;
  if (errno == EROFS)
    throw NotPermitted(fmt::format(
        "cannot write {}, since sysfs is mounted read-only, as it is in a container without --privileged", path));
  if (errno == EACCES || errno == EPERM) throw NotPermitted(fmt::format("cannot write {}: {}", path, last_error()));
  throw device_error("cannot write {}: {}", path, last_error());
}

// Nothing if the table ends before it does.
template <class Number>
std::optional<Number> number_at(std::string_view bytes, std::size_t offset) {
  Number number = 0;
  if (bytes.size() < offset + sizeof number) return std::nullopt;
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

// From version 1.9 the table describes itself. A count follows the header, and then that many tags, each with its
// values. A tag has the number of values in bits 0 to 9, their meaning in bits 10 to 19, and their type in 20 to 23.
std::optional<std::size_t> tagged_energy_offset(std::string_view bytes) {
  constexpr std::size_t kCountOffset = 4, kEnergyId = 7;
  constexpr std::array<std::size_t, 8> kBytesOfType{1, 1, 2, 2, 4, 4, 8, 8};
  std::size_t offset = kCountOffset + sizeof(std::uint32_t);
  for (auto left = number_at<std::uint32_t>(bytes, kCountOffset).value_or(0); left > 0; --left) {
    const auto tag = number_at<std::uint64_t>(bytes, offset);
    if (!tag) break;
    const std::size_t values = *tag & 0x3FF, id = *tag >> 10 & 0x3FF, type = *tag >> 20 & 0xF;
    if (type >= kBytesOfType.size()) break;
    offset += sizeof *tag;
    if (id == kEnergyId && values == 1 && kBytesOfType[type] == sizeof(std::uint64_t)) return offset;
    offset += values * kBytesOfType[type];
  }
  return std::nullopt;
}

// The table begins with a 16-bit size, the format and the version of its content.
std::optional<std::size_t> energy_offset(std::string_view bytes) {
  if (number_at<std::uint8_t>(bytes, 2) != 1) return std::nullopt;
  switch (number_at<std::uint8_t>(bytes, 3).value_or(0)) {
    case 1:
    case 2:
    case 3:
    case 4:
    case 7:
    case 8: return 24;
    case 5: return 88;
    case 6: return 16;
    case 9: return tagged_energy_offset(bytes);
    default: return std::nullopt;
  }
}

}  // namespace

std::string text_in(const std::string& path) { return std::string(trim(read_small_file(path).value_or(""))); }

std::optional<double> number_in_file(const std::string& path) { return parse_number(text_in(path)); }

void write_to(const std::string& path, const std::string& text) {
  refuse_if_read_only();
  if (!write_all(opened_to_write(path, O_TRUNC).get(), text + "\n"))
    throw device_error("the driver refused '{}' for {}: {}", text, path, last_error());
}

void check_writable(const std::string& path) { opened_to_write(path, 0); }

bool is_read_only(const std::string& path) {
  struct stat file {};
  return stat(path.c_str(), &file) == 0 && (file.st_mode & S_IWUSR) == 0;
}

std::map<std::string, std::string, std::less<>> fields_in(std::string_view text, char separator) {
  std::map<std::string, std::string, std::less<>> fields;
  for (const std::string_view line : split(text, '\n')) {
    if (const std::size_t at = line.find(separator); at != std::string_view::npos)
      fields.emplace(line.substr(0, at), trim(line.substr(at + 1)));
  }
  return fields;
}

std::optional<CoreClockRange> core_clock_range_in(std::string_view text) {
  std::string plain = lowercase(text), section;
  // The driver pads its sections with NUL bytes.
  std::erase(plain, '\0');
  std::vector<unsigned> levels;
  std::optional<unsigned> lowest_mhz;
  for (const std::string_view part : split(plain, '\n')) {
    const std::string line(trim(part));
    const std::vector<unsigned> clocks = clocks_in_line(line);
    if (line.ends_with(':')) {
      section = line;
    } else if (section == "od_sclk:" || section == "gfxclk:") {
      if (line.find("mv") != std::string::npos) return std::nullopt;
      levels.insert(levels.end(), clocks.begin(), clocks.end());
    } else if (section == "od_range:" && line.starts_with("sclk:") && !clocks.empty()) {
      lowest_mhz = clocks.front();
    }
  }
  if (levels.size() != 2) return std::nullopt;
  return CoreClockRange{levels[0], levels[1], lowest_mhz};
}

std::optional<unsigned> top_level_mhz(std::string_view text) {
  const std::vector<unsigned> clocks = clocks_in_line(lowercase(text));
  return clocks.empty() ? std::nullopt : std::optional(std::ranges::max(clocks));
}

std::optional<double> joules_in_metrics(std::string_view bytes) {
  const auto offset = energy_offset(bytes);
  const std::uint64_t count = offset ? number_at<std::uint64_t>(bytes, *offset).value_or(0) : 0;
  // A field that the firmware does not fill is all ones.
  if (count == 0 || count == UINT64_MAX) return std::nullopt;
  return static_cast<double>(count) / 65536;
}

bool is_apu_metrics(std::string_view bytes) { return bytes.size() >= 4 && (bytes[2] == 2 || bytes[2] == 3); }

}  // namespace wattune::amd
