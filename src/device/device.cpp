#include "device/device.hpp"

#include <algorithm>
#include <set>

namespace wattune {

std::string Gpu::label() const { return fmt::format("GPU {} ({})", index, name); }

double sensor_memory_s(const std::vector<Gpu>& gpus) {
  double longest_s = 0;
  for (const Gpu& gpu : gpus) longest_s = std::max(longest_s, gpu.sensors.timing.memory_s());
  return longest_s;
}

Knobs common_knobs(const std::vector<Gpu>& gpus) {
  Knobs common = gpus.at(0).device->knobs();
  for (std::size_t i = 1; i < gpus.size(); ++i) common.intersect(gpus[i].device->knobs());
  return common;
}

std::vector<std::string> uuids_of(const std::vector<Gpu>& gpus) {
  std::vector<std::string> uuids;
  for (const Gpu& gpu : gpus) uuids.push_back(gpu.uuid);
  return uuids;
}

std::string model_of(const std::vector<Gpu>& gpus) {
  std::set<std::string> names;
  for (const Gpu& gpu : gpus) names.insert(gpu.name);
  return names.empty() ? "none" : join({names.begin(), names.end()}, " + ");
}

std::string device_name_of(const std::vector<Gpu>& gpus) {
  return gpus.size() > 1 ? fmt::format("{} x {}", gpus.size(), model_of(gpus)) : model_of(gpus);
}

}  // namespace wattune
