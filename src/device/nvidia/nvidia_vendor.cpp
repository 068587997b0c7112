#include "device/nvidia/nvidia_vendor.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/log.hpp"
#include "device/nvidia/cublas.hpp"
#include "device/nvidia/nvidia_device.hpp"
#include "device/nvidia/nvrtc.hpp"
#include "os/host.hpp"

namespace wattune::nvidia {
namespace {

constexpr const char* kVisibleDevices = "CUDA_VISIBLE_DEVICES";

Selection take_inventory() {
  Selection found{.why_none = nvml::start()};
  if (!found.why_none.empty()) return found;
  for (unsigned index = 0, count = nvml::query<unsigned>(nvml::count).value_or(0); index < count; ++index) {
    nvml::Device device = nullptr;
    const int status = nvml::handle_by_index(index, &device);
    if (status == nvml::kSuccess) {
      found.gpus.push_back(open_gpu(device, index));
    } else if (status != nvml::kNoPermission) {  // a scheduler hides other jobs' GPUs in that way
      warn("GPU {} is left out: {}", index, nvml::describe(status));
    }
  }
  if (found.gpus.empty()) found.why_none = "the NVIDIA driver reports no GPU that this user can reach";
  return found;
}

const Selection& inventory() {
  static const Selection found = take_inventory();
  return found;
}

bool is_index(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// The UUID of the GPU that a MIG instance is part of.
std::optional<std::string> parent_of_mig_instance(const std::string& identifier) {
  // Drivers before R470 write MIG-GPU-<the parent's UUID>/<GPU instance>/<compute instance>.
  if (identifier.starts_with("MIG-GPU-")) return identifier.substr(4, identifier.find('/') - 4);
  const auto instance = nvml::query<nvml::Device>(nvml::handle_by_uuid, identifier.c_str());
  const auto parent = instance ? nvml::query<nvml::Device>(nvml::parent_of_mig, *instance) : std::nullopt;
  if (!parent) return std::nullopt;
  return nvml::query_text(nvml::uuid, *parent);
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
  Selection visible;
  for (const std::string& entry : entries) {
    const auto position = is_index(entry) ? parse_number(entry) : std::nullopt;
    const Gpu* gpu = position && *position < static_cast<double>(all.size()) ? &all[static_cast<std::size_t>(*position)]
                                                                             : find_by_uuid(entry);
    if (gpu == nullptr) break;
    visible.add_once(*gpu);
  }
  return visible.gpus;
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

const Gpu* find_by_name(const std::string& name) {
  if (name.starts_with("cuda:")) return find_by_cuda_number(name.substr(5));
  return is_index(name) ? find_by_index(name) : find_by_uuid(name);
}

OptionalPart part_from(const SharedLibrary& library, const char* name, const char* needed_for) {
  return {name, needed_for, library ? "" : "not found; add its folder to LD_LIBRARY_PATH"};
}

class NvidiaVendor : public Vendor {
 public:
  const Selection& all() const override { return inventory(); }

  Selection visible() const override {
    const char* variable = std::getenv(kVisibleDevices);
    if (variable == nullptr || inventory().gpus.empty()) return inventory();
    Selection selection{visible_gpus(variable)};
    if (selection.gpus.empty())
      selection.why_none = fmt::format("{}='{}' names none", kVisibleDevices, excerpt(variable));
    return selection;
  }

  bool is_asked_for() const override { return std::getenv(kVisibleDevices) != nullptr; }

  bool knows(const std::string& name) const override { return find_by_name(name) != nullptr; }

  Selection named(const std::vector<std::string>& names) const override {
    Selection selection;
    std::vector<std::string> identifiers;
    for (const std::string& name : names) {
      const Gpu* gpu = find_by_name(name);
      selection.add_once(*gpu);
      const std::string identifier = name.starts_with("MIG-") ? name : gpu->uuid;
      if (std::ranges::count(identifiers, identifier) == 0) identifiers.push_back(identifier);
    }
    selection.variables[kVisibleDevices] = join(identifiers, ",");
    return selection;
  }

  std::vector<OptionalPart> optional_parts() const override {
    return {part_from(cuda::library(), "CUDA driver", "looking for a clock lock before the job starts"),
            part_from(cublas::library(), "cuBLAS", "heat and calibrate"),
            part_from(nvrtc::library(), "NVRTC", "tuning CUDA kernels")};
  }

  void start_recording() const override { nvml::CallLog::instance().start(); }
  std::string recording() const override { return nvml::CallLog::instance().text(); }
};

}  // namespace

const Vendor& vendor() {
  static const NvidiaVendor instance;
  return instance;
}

}  // namespace wattune::nvidia
