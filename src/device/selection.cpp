#include "device/selection.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "device/nvidia/cuda.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr const char* kVisibleDevices = "CUDA_VISIBLE_DEVICES";

bool is_index(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// The one GPU with this UUID or start of a UUID, or the parent of this MIG instance.
const Gpu* find_by_uuid(const std::string& identifier) {
  const auto uuid = identifier.starts_with("MIG-") ? parent_of_mig_instance(identifier) : identifier;
  if (!uuid || uuid->empty()) return nullptr;
  const Gpu* match = nullptr;
  for (const Gpu& gpu : inventory().gpus) {
    if (!lowercase(gpu.uuid).starts_with(lowercase(*uuid))) continue;
    if (match != nullptr) return nullptr;
    match = &gpu;
  }
  return match;
}

const Gpu* find_by_index(std::string_view text) {
  for (const Gpu& gpu : inventory().gpus) {
    if (parse_number(text) == gpu.index) return &gpu;
  }
  return nullptr;
}

void add_once(std::vector<Gpu>& gpus, const Gpu& gpu) {
  const bool present = std::any_of(gpus.begin(), gpus.end(), [&](const Gpu& other) { return other.uuid == gpu.uuid; });
  if (!present) gpus.push_back(gpu);
}

// CUDA numbers the fastest GPU first, so its order is NVML's only among GPUs of one model.
bool cuda_order_may_differ() {
  const auto& all = inventory().gpus;
  return environment("CUDA_DEVICE_ORDER") != "PCI_BUS_ID" &&
         std::any_of(all.begin(), all.end(), [&](const Gpu& gpu) { return gpu.name != all.front().name; });
}

// Follows CUDA, which ignores the first entry that it cannot use and all after it.
std::vector<Gpu> visible_gpus(std::string_view variable) {
  const auto& all = inventory().gpus;
  std::vector<std::string> entries;
  for (const std::string_view part : split(variable, ',')) entries.emplace_back(trim(part));
  if (std::any_of(entries.begin(), entries.end(), is_index) && cuda_order_may_differ()) {
    const auto uuids = cuda::visible_uuids();
    if (!uuids) {
      throw device_error(
          "this machine has GPUs of several models and CUDA did not say which {}={} means; use --gpu, a UUID, or "
          "CUDA_DEVICE_ORDER=PCI_BUS_ID",
          kVisibleDevices, excerpt(variable));
    }
    entries = *uuids;
  }
  std::vector<Gpu> gpus;
  for (const std::string& entry : entries) {
    const auto position = is_index(entry) ? parse_number(entry) : std::nullopt;
    const Gpu* gpu = position && *position < static_cast<double>(all.size()) ? &all[static_cast<std::size_t>(*position)]
                                                                             : find_by_uuid(entry);
    if (gpu == nullptr) break;
    add_once(gpus, *gpu);
  }
  return gpus;
}

// The GPU that CUDA gives this number in this process.
const Gpu* find_by_cuda_number(std::string_view text) {
  std::vector<Gpu> in_order = inventory().gpus;
  if (const char* variable = std::getenv(kVisibleDevices)) {
    in_order = visible_gpus(variable);
  } else if (cuda_order_may_differ()) {
    in_order = visible_gpus("0");  // any index makes it ask CUDA for the whole list
  }
  const double number = is_index(text) ? parse_number(text).value_or(INFINITY) : INFINITY;
  return number < static_cast<double>(in_order.size()) ? find_by_uuid(in_order[static_cast<std::size_t>(number)].uuid)
                                                       : nullptr;
}

Selection select_named(const std::string& wanted) {
  if (inventory().gpus.empty()) throw device_error("there is no GPU {}: {}", excerpt(wanted), inventory().why_none);
  Selection selection;
  std::vector<std::string> identifiers;
  for (const std::string_view part : split(wanted, ',')) {
    const std::string entry(trim(part));
    const Gpu* gpu = entry.starts_with("cuda:") ? find_by_cuda_number(entry.substr(5))
                     : is_index(entry)          ? find_by_index(entry)
                                                : find_by_uuid(entry);
    if (gpu == nullptr) throw device_error("'{}' does not name one GPU; `wattune devices` lists them", excerpt(entry));
    add_once(selection.gpus, *gpu);
    const std::string identifier = entry.starts_with("MIG-") ? entry : gpu->uuid;
    if (std::count(identifiers.begin(), identifiers.end(), identifier) == 0) identifiers.push_back(identifier);
  }
  selection.variables[kVisibleDevices] = join(identifiers, ",");
  return selection;
}

}  // namespace

const Selection& Selection::required() const {
  if (gpus.empty()) throw device_error("no GPU: {}", why_none);
  return *this;
}

Selection select_gpus(const std::string& wanted) {
  Selection selection{inventory().gpus, {}, inventory().why_none};
  const char* variable = std::getenv(kVisibleDevices);
  if (!wanted.empty()) {
    selection = select_named(wanted);
  } else if (variable != nullptr && !selection.gpus.empty()) {
    selection.gpus = visible_gpus(variable);
    if (selection.gpus.empty())
      selection.why_none = fmt::format("{}='{}' names none", kVisibleDevices, excerpt(variable));
  }
  for (const Gpu& gpu : selection.gpus) {
    if (gpu.is_split_by_mig()) warn("{} is split by MIG; its sensor covers every instance on it", gpu.label());
  }
  return selection;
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
