#include "device/amd/boards.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "device/amd/suspension.hpp"
#include "device/amd/sysfs.hpp"
#include "os/files.hpp"

namespace wattune::amd {
namespace {

constexpr unsigned long kMi250x = 0x7408, kMi250 = 0x740c, kMi210 = 0x740f, kMi300a = 0x74a0, kMi300x = 0x74a1;

Family family_of(unsigned long device_id) {
  if (device_id >= 0x7388 && device_id <= 0x7390) return Family::mi100;
  if (device_id >= 0x7408 && device_id <= 0x7410) return Family::mi200;
  if (device_id >= 0x74a0 && device_id <= 0x74bf) return Family::mi300;
  return device_id >= 0x75a0 && device_id <= 0x75bf ? Family::later_instinct : Family::radeon;
}

std::string name_of(const Die& die, unsigned long device_id) {
  static const std::map<unsigned long, const char*> kInstincts{{0x738c, "MI100"},        {kMi250x, "MI250X"},
                                                               {kMi250, "MI250X/MI250"}, {kMi210, "MI210"},
                                                               {kMi300a, "MI300A"},      {kMi300x, "MI300X"}};
  if (kInstincts.contains(device_id)) return fmt::format("AMD Instinct {}", kInstincts.at(device_id));
  if (const std::string product = text_in(die.folder + "/product_name"); !product.empty()) return printable(product);
  // Radeons of one chip differ only in their revision. libdrm has their names.
  const std::string revision = text_in(die.folder + "/revision");
  const std::string key = fmt::format("\n{:04X},\t{:02X},\t", device_id, std::strtoul(revision.c_str(), nullptr, 16));
  const std::string names = revision.empty() ? "" : text_in("/usr/share/libdrm/amdgpu.ids");
  if (const std::size_t at = names.find(key); at != std::string::npos)
    return std::string(split(std::string_view(names).substr(at + key.size()), '\n')[0]);
  return fmt::format("AMD GPU {:04x}{}", device_id, revision.empty() ? "" : " revision " + revision);
}

// Journals and locks go by this, so it must be the same whether or not the card is suspended.
std::string uuid_of(const Die& die) {
  const std::string path = die.folder + "/unique_id";
  if (std::error_code ignored; text_in(path).empty() && std::filesystem::exists(path, ignored)) wake(die);
  const std::string unique = text_in(path);
  const bool has_id = unique.find_first_not_of("0123456789abcdef") == std::string::npos &&
                      unique.find_first_not_of('0') != std::string::npos;
  return has_id ? "GPU-" + unique : "AMD-" + die.address;
}

struct PciDevice {
  Die die;
  unsigned long device_id = 0;
};

std::map<std::string, PciDevice> pci_devices_in(const std::string& sysfs) {
  std::map<std::string, PciDevice> devices;
  for (const std::string& card : list_folder(sysfs + "/class/drm")) {
    std::error_code ignored;
    const std::string folder = std::filesystem::canonical(fmt::format("{}/class/drm/{}/device", sysfs, card), ignored);
    auto fields = fields_in(text_in(folder + "/uevent"), '=');
    const std::string &address = fields["PCI_SLOT_NAME"], &id = fields["PCI_ID"];
    // The address becomes a file's name, in the guardian too.
    const bool is_address = !address.empty() && address.find_first_not_of("0123456789abcdef:.") == std::string::npos;
    if (fields["DRIVER"] != "amdgpu" || !is_address || devices.contains(address)) continue;
    // Built-in graphics share their sensor with the processor, and are not what a job computes on.
    if (is_apu_metrics(read_small_file(folder + "/gpu_metrics").value_or(""))) continue;
    const std::vector<std::string> monitors = list_folder(folder + "/hwmon");
    devices[address] = {{address, folder, monitors.empty() ? "" : folder + "/hwmon/" + monitors.front()},
                        std::strtoul(id.substr(id.find(':') + 1).c_str(), nullptr, 16)};
  }
  return devices;
}

// Gives each board its nodes. True if some node could not be read, as those of other jobs cannot under a scheduler.
bool add_nodes(const std::string& sysfs, std::vector<Board>& boards) {
  const std::string folder = sysfs + "/class/kfd/kfd/topology/nodes/";
  std::vector<std::string> names = list_folder(folder);
  std::ranges::sort(names, {}, [](const std::string& name) { return parse_number(name); });
  std::size_t ordinal = 0;
  bool has_hidden = false;
  for (const std::string& name : names) {
    auto fields = fields_in(text_in(folder + name + "/properties"), ' ');
    const auto number = [&](const char* field) { return std::strtoull(fields[field].c_str(), nullptr, 10); };
    has_hidden = has_hidden || fields.empty();
    if (number("simd_count") == 0) continue;
    // A partition has its number where the PCI function would be.
    const auto location = number("location_id");
    const std::string slot =
        fmt::format("{:04x}:{:02x}:{:02x}.", number("domain"), location >> 8 & 0xFF, location >> 3 & 0x1F);
    const Node node{ordinal++, text_in(folder + name + "/gpu_id"), fmt::format("GPU-{:016x}", number("unique_id")),
                    static_cast<unsigned>(std::min(number("max_engine_clk_fcompute"), 10000ULL))};
    const auto is_there = [&](const Die& die) { return die.address.starts_with(slot); };
    const auto board =
        std::ranges::find_if(boards, [&](const Board& one) { return std::ranges::any_of(one.dies, is_there); });
    if (board != boards.end()) board->nodes.push_back(node);
  }
  return has_hidden;
}

}  // namespace

std::optional<std::string> power_file_of(const Die& die) {
  std::optional<std::string> there;
  for (const char* name : {"/power1_average", "/power1_input"}) {
    const std::string path = die.hwmon + name;
    if (number_in_file(path) > 0) return path;
    // A Radeon that is asleep has the file, and answers only once it works.
    if (std::error_code ignored; !there && !die.hwmon.empty() && std::filesystem::exists(path, ignored)) there = path;
  }
  return there;
}

std::vector<Board> find_boards(const std::string& sysfs) {
  std::vector<Board> boards;
  for (const auto& [address, device] : pci_devices_in(sysfs)) {
    const auto& [die, device_id] = device;
    const std::string name = name_of(die, device_id);
    const bool has_two_dies = device_id == kMi250x || device_id == kMi250;
    // The second die follows the first, and shows no power.
    if (has_two_dies && !(number_in_file(power_file_of(die).value_or("")) > 0) && !boards.empty() &&
        boards.back().name == name && boards.back().dies.size() == 1) {
      boards.back().dies.push_back(die);
      continue;
    }
    boards.push_back({uuid_of(die), name, family_of(device_id), device_id == kMi300a, {die}});
  }
  if (!boards.empty() && add_nodes(sysfs, boards))
    std::erase_if(boards, [](const Board& board) { return board.nodes.empty(); });
  return boards;
}

}  // namespace wattune::amd
