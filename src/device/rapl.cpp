#include "device/rapl.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/privilege.hpp"

namespace wattune {
namespace {

// No package draws this much, even for a moment.
constexpr double kMostPackageW = 2000, kShortestStepS = 0.1;

std::optional<double> read_counter(const Descriptor& counter) {
  std::array<char, 32> text{};
  const ssize_t count = pread(counter.get(), text.data(), text.size(), 0);
  return count > 0 ? parse_number(trim({text.data(), static_cast<std::size_t>(count)})) : std::nullopt;
}

}  // namespace

double rapl_step_uj(double before_uj, double now_uj, std::optional<double> range_uj, double elapsed_s) {
  if (now_uj >= before_uj) return now_uj - before_uj;
  const double most_uj = 1e6 * kMostPackageW * std::max(elapsed_s, kShortestStepS);
  if (range_uj && now_uj - before_uj + *range_uj <= most_uj) return now_uj - before_uj + *range_uj;
  // After a reset, only what was counted since is known.
  return now_uj <= most_uj ? now_uj : 0;
}

Rapl& Rapl::instance() {
  static Rapl rapl(sudo_user() ? "/sys/class/powercap"
                               : environment("WATTUNE_POWERCAP_DIR").value_or(sysfs_folder() + "/class/powercap"));
  return rapl;
}

Rapl::Rapl(const std::string& folder)
    : why_unavailable_("this machine has no RAPL counters"), last_read_s_(monotonic_s()) {
  const auto text_of = [&](const std::string& zone, const char* file) {
    return std::string(trim(read_small_file(fmt::format("{}/{}/{}", folder, zone, file)).value_or("")));
  };
  constexpr std::string_view kZonePrefix = "intel-rapl:";
  for (const std::string& zone : list_folder(folder)) {
    // core and uncore lie inside a package, psys contains it, and intel-rapl-mmio repeats it.
    const std::string name = zone.starts_with(kZonePrefix) ? text_of(zone, "name") : "";
    if (!name.starts_with("package") && name != "dram") continue;
    const std::string package = text_of(zone.substr(0, zone.find(':', kZonePrefix.size())), "name");
    const std::string path = fmt::format("{}/{}/energy_uj", folder, zone);
    Domain domain{name, package.substr(0, package.find("-die-")) + (name == "dram" ? " dram" : ""),
                  Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)),
                  parse_number(text_of(zone, "max_energy_range_uj"))};
    const auto now_uj = domain.counter ? read_counter(domain.counter) : std::nullopt;
    if (!now_uj) {
      // A sum that lacks a package would be a wrong number.
      domains_.clear();
      needs_permission_ = true;
      why_unavailable_ = fmt::format("{} is not readable; use `sudo wattune`, or ask for read access to it", path);
      return;
    }
    domain.last_uj = *now_uj;
    if (!mirrors_another(domain)) domains_.push_back(std::move(domain));
  }
}

// The dies of one package can all show the package's counter. Then one's reading falls between two of the other's.
bool Rapl::mirrors_another(const Domain& domain) const {
  return std::ranges::any_of(domains_, [&](const Domain& other) {
    if (other.place != domain.place) return false;
    const auto before_uj = read_counter(other.counter), own_uj = read_counter(domain.counter);
    return before_uj <= own_uj && own_uj <= read_counter(other.counter);
  });
}

std::vector<std::string> Rapl::domain_names() const {
  std::vector<std::string> names;
  for (const Domain& domain : domains_) names.push_back(domain.name);
  return names;
}

std::optional<double> Rapl::total_j() {
  const std::lock_guard lock(mutex_);
  const double now_s = monotonic_s(), elapsed_s = now_s - std::exchange(last_read_s_, now_s);
  for (Domain& domain : domains_) {
    const auto now_uj = read_counter(domain.counter);
    if (!now_uj) return std::nullopt;
    total_j_ += rapl_step_uj(domain.last_uj, *now_uj, domain.range_uj, elapsed_s) / 1e6;
    domain.last_uj = *now_uj;
  }
  return available() ? std::optional(total_j_) : std::nullopt;
}

}  // namespace wattune
