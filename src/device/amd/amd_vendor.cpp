#include "device/amd/amd_vendor.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "device/amd/amd_device.hpp"
#include "os/host.hpp"

namespace wattune::amd {
namespace {

constexpr const char* kRocrDevices = "ROCR_VISIBLE_DEVICES";
constexpr const char* kHipDevices = "HIP_VISIBLE_DEVICES";
constexpr const char* kCudaDevices = "CUDA_VISIBLE_DEVICES";

// A device as HIP lists it, with the place of its board. One on a board that we leave out has none.
struct HipDevice {
  Node node;
  std::optional<std::size_t> board;
};

// Follows ROCm, which ignores the first entry that it cannot use and all after it.
std::vector<HipDevice> filtered(const std::vector<HipDevice>& devices, const char* variable) {
  if (variable == nullptr) return devices;
  std::vector<HipDevice> chosen;
  for (const std::string_view part : split(variable, ',')) {
    const std::string entry = lowercase(trim(part));
    const auto is_named = [&](const HipDevice& one) {
      return entry == std::to_string(&one - devices.data()) ||
             (entry.size() > 4 && lowercase(one.node.uuid).starts_with(entry));
    };
    const auto found = std::ranges::find_if(devices, is_named);
    if (found == devices.end()) break;
    chosen.push_back(*found);
  }
  return chosen;
}

class AmdVendor : public Vendor {
 public:
  explicit AmdVendor(unsigned first_index) : boards_(find_boards(sysfs_folder())) {
    for (const Board& board : boards_) {
      for (const Node& node : board.nodes) {
        devices_.resize(std::max(devices_.size(), node.ordinal + 1));
        devices_[node.ordinal] = {node, all_.gpus.size()};
      }
      all_.gpus.push_back(open_gpu(board, sysfs_folder(), first_index++));
    }
    if (boards_.empty()) all_.why_none = "there is no AMD GPU";
  }

  const Selection& all() const override { return all_; }

  bool is_asked_for() const override {
    return std::getenv(kRocrDevices) != nullptr || std::getenv(kHipDevices) != nullptr;
  }

  Selection visible() const override {
    if (boards_.empty() || (!is_asked_for() && std::getenv(kCudaDevices) == nullptr)) return all_;
    Selection selection;
    for (const HipDevice& device : hip_devices()) {
      if (device.board) selection.add_once(all_.gpus[*device.board]);
    }
    if (selection.gpus.empty())
      selection.why_none = fmt::format("{}, {} or {} hides every AMD GPU", kRocrDevices, kHipDevices, kCudaDevices);
    return selection;
  }

  bool knows(const std::string& name) const override { return board_named(name).has_value(); }

  Selection named(const std::vector<std::string>& names) const override {
    Selection selection;
    std::vector<std::string> ordinals, places;
    for (const std::string& name : names) {
      const std::size_t board = board_named(name).value();
      if (!selection.add_once(all_.gpus[board])) continue;
      for (const Node& node : boards_[board].nodes) {
        places.push_back(std::to_string(ordinals.size()));
        ordinals.push_back(std::to_string(node.ordinal));
      }
    }
    // The first filters for every ROCm program, and the others then count within what is left.
    selection.variables = {{kRocrDevices, join(ordinals, ",")}, {kHipDevices, join(places, ",")}};
    if (std::getenv(kCudaDevices) != nullptr) selection.variables[kCudaDevices] = join(places, ",");
    return selection;
  }

  std::vector<OptionalPart> optional_parts() const override { return {}; }

  // Its files can be copied as they are, so there are no calls to record.
  void start_recording() const override {}
  std::string recording() const override { return ""; }

 private:
  std::vector<HipDevice> hip_devices() const {
    const char* hip = std::getenv(kHipDevices);
    return filtered(filtered(devices_, std::getenv(kRocrDevices)), hip != nullptr ? hip : std::getenv(kCudaDevices));
  }

  // By its index, its PCI address, the start of its UUID, or HIP's number. PyTorch for ROCm calls that "cuda:0" too.
  std::optional<std::size_t> board_named(const std::string& text) const {
    const std::string name = lowercase(text);
    if (name.starts_with("hip:") || name.starts_with("cuda:")) {
      const auto chosen = filtered(hip_devices(), name.substr(name.find(':') + 1).c_str());
      return chosen.empty() ? std::nullopt : chosen.front().board;
    }
    std::vector<std::size_t> matches;
    for (std::size_t i = 0; i < boards_.size(); ++i) {
      const auto has_address = [&](const Die& die) { return die.address == name; };
      if (name == std::to_string(all_.gpus[i].index) ||
          (name.size() > 4 && lowercase(boards_[i].uuid).starts_with(name)) ||
          std::ranges::any_of(boards_[i].dies, has_address))
        matches.push_back(i);
    }
    return matches.size() == 1 ? std::optional(matches.front()) : std::nullopt;
  }

  std::vector<Board> boards_;
  std::vector<HipDevice> devices_;  // in ROCm's order
  Selection all_;
};

}  // namespace

std::unique_ptr<Vendor> make_vendor(unsigned first_index) { return std::make_unique<AmdVendor>(first_index); }

}  // namespace wattune::amd
