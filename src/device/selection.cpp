#include "device/selection.hpp"

#include "base/log.hpp"

namespace wattune {
namespace {

Selection select_named(const std::string& wanted) {
  const Selection& all = gpu_vendor().all();
  if (all.gpus.empty()) throw device_error("there is no GPU {}: {}", excerpt(wanted), all.why_none);
  if (lowercase(trim(wanted)) == "all") return gpu_vendor().named(uuids_of(all.gpus));
  std::vector<std::string> names;
  for (const std::string_view part : split(wanted, ',')) names.emplace_back(trim(part));
  return gpu_vendor().named(names);
}

}  // namespace

Selection select_gpus(const std::string& wanted) {
  Selection selection = wanted.empty() ? gpu_vendor().visible() : select_named(wanted);
  for (const Gpu& gpu : selection.gpus) {
    if (const auto feature = gpu.device->partitioning())
      warn("{} is split by {}; its sensor covers every instance on it", gpu.label(), *feature);
  }
  return selection;
}

Variables variables_for(const Gpu& gpu) { return gpu_vendor().named({gpu.uuid}).variables; }

}  // namespace wattune
