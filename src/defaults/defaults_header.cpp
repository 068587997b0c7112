#include <algorithm>
#include <cctype>

#include "defaults/defaults_report.hpp"
#include "text/embedded.hpp"

namespace wattune {
namespace {

// Octal escapes keep any name inside its quotes.
std::string cpp_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const bool plain = std::isalnum(static_cast<unsigned char>(c)) != 0 ||
                       std::string_view(" _-+=.,:/()[]").find(c) != std::string_view::npos;
    literal += plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + '"';
}

struct HeaderTables {
  std::string parameters, entries;
  std::size_t parameter_count = 0;

  void add(const std::string& kernel, const char* level, const GpuFamily& family, std::string_view device,
           const std::optional<Setting>& setting, double compute_units = 0) {
    // The lookup takes the device's own name, with the architecture beside it.
    if (const std::string suffix = " [" + family.architecture + "]"; device.ends_with(suffix))
      device.remove_suffix(suffix.size());
    if (!setting) return;
    entries +=
        fmt::format("    {{{}, Level::{}, {}, {}, {}, kParameters + {}, {}, {}}},\n", cpp_literal(kernel), level,
                    cpp_literal(device), cpp_literal(family.architecture), cpp_literal(family.vendor), parameter_count,
                    setting->size(), static_cast<unsigned>(std::clamp(compute_units, 0.0, 1e9)));
    parameters += "   ";
    for (const auto& [name, value] : *setting) {
      const double* number = std::get_if<double>(&value);
      parameters += fmt::format(" {{{}, {}, {:#}}},", cpp_literal(name), cpp_literal(to_text(value)),
                                number != nullptr ? *number : 0.0);
    }
    parameters += "\n";
    parameter_count += setting->size();
  }
};

}  // namespace

std::string defaults_header(const std::vector<KernelDefaults>& kernels) {
  HeaderTables tables;
  for (const KernelDefaults& kernel : kernels) {
    for (const DeviceDefault& device : kernel.devices) {
      for (const std::string& name : device.chip.spellings)
        tables.add(kernel.kernel, "device", device.family, name, device.best, device.chip.compute_units);
    }
    for (const GroupDefault& group : kernel.groups) {
      tables.add(kernel.kernel, group.family.architecture.empty() ? "vendor" : "architecture", group.family, "",
                 group.setting);
    }
    tables.add(kernel.kernel, "overall", {}, "", kernel.overall);
  }
  return filled_asset("defaults.hpp.in", {{"PARAMETERS", tables.parameters}, {"ENTRIES", tables.entries}});
}

}  // namespace wattune
