#include "device/rapl.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/privilege.hpp"

namespace wattune {
namespace {

std::optional<double> read_counter(const Descriptor& counter) {
  std::array<char, 32> text{};
  const ssize_t count = pread(counter.get(), text.data(), text.size(), 0);
  return count > 0 ? parse_number(trim({text.data(), static_cast<std::size_t>(count)})) : std::nullopt;
}

}  // namespace

Rapl& Rapl::instance() {
  const auto chosen = sudo_user() ? std::nullopt : environment("WATTUNE_POWERCAP_DIR");
  static Rapl rapl(chosen.value_or("/sys/class/powercap"));
  return rapl;
}

Rapl::Rapl(const std::string& folder) : why_unavailable_("this machine has no RAPL counters") {
  for (const std::string& zone : list_folder(folder)) {
    const auto path_of = [&](const char* file) { return fmt::format("{}/{}/{}", folder, zone, file); };
    const auto text_of = [&](const char* file) {
      return std::string(trim(read_small_file(path_of(file)).value_or("")));
    };
    // core and uncore lie inside a package, psys contains it, and intel-rapl-mmio repeats it.
    const std::string name = zone.starts_with("intel-rapl:") ? text_of("name") : "";
    if (!name.starts_with("package") && name != "dram") continue;
    Descriptor counter(open(path_of("energy_uj").c_str(), O_RDONLY | O_CLOEXEC));
    const auto now_uj = counter ? read_counter(counter) : std::nullopt;
    const auto range_uj = parse_number(text_of("max_energy_range_uj"));
    if (!now_uj || !range_uj) {
      // A sum that lacks a package would be a wrong number.
      domains_.clear();
      needs_permission_ = true;
      why_unavailable_ =
          fmt::format("{} is not readable; use `sudo wattune`, or ask for read access to it", path_of("energy_uj"));
      return;
    }
    domains_.push_back({name, std::move(counter), *range_uj, *now_uj});
  }
}

std::vector<std::string> Rapl::domain_names() const {
  std::vector<std::string> names;
  for (const Domain& domain : domains_) names.push_back(domain.name);
  return names;
}

std::optional<double> Rapl::total_j() {
  const std::lock_guard lock(mutex_);
  for (Domain& domain : domains_) {
    const auto now_uj = read_counter(domain.counter);
    if (!now_uj) return std::nullopt;
    total_j_ += (*now_uj - domain.last_uj + (*now_uj < domain.last_uj ? domain.range_uj : 0)) / 1e6;
    domain.last_uj = *now_uj;
  }
  return available() ? std::optional(total_j_) : std::nullopt;
}

}  // namespace wattune
