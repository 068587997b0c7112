#include "defaults/defaults_report.hpp"

#include "base/json.hpp"
#include "base/units.hpp"
#include "text/text_table.hpp"
#include "tune/parameter_report.hpp"

namespace wattune {
namespace {

std::optional<double> loss_at(std::optional<double> share) { return share ? std::optional(1 - *share) : std::nullopt; }

std::string loss_text(std::optional<double> share) {
  return !share ? "never ran" : *share == 0 ? "fails" : percent_text(loss_at(share));
}

std::string kernel_defaults_text(const KernelDefaults& kernel) {
  std::string text = fmt::format("{}, on {}\n\n", printable(kernel.kernel), counted(kernel.devices.size(), "device"));
  const auto brief = [&](const std::optional<Setting>& setting) -> std::string {
    if (!setting) return "none: each setting fails somewhere";
    return setting == kernel.overall ? "the same"
                                     : to_text(without_shared(*setting, kernel.overall.value_or(Setting{})));
  };
  TextTable groups({"default for", "devices>", "setting, and how the others differ from it"});
  groups.add(
      {"any device", std::to_string(kernel.devices.size()), kernel.overall ? to_text(*kernel.overall) : brief({})});
  for (const GroupDefault& group : kernel.groups) {
    groups.add({std::string(trim(group.family.vendor + " " + group.family.architecture)), std::to_string(group.devices),
                brief(group.setting)});
  }
  for (std::size_t i = 1; i < kernel.shortlist.size(); ++i)
    groups.add({fmt::format("shortlist, {}", i + 1), "", brief(kernel.shortlist[i])});
  TextTable devices({"device", "loss by default>", "by shortlist>", "its best differs in"});
  for (const DeviceDefault& device : kernel.devices)
    devices.add({device.name, loss_text(device.default_share), loss_text(device.shortlist_share), brief(device.best)});
  text += groups.text() + "\n" + devices.text();
  if (const auto& score = kernel.held_out) {
    text += fmt::format(
        "\nOn a device that was left out ({} of them), the default reached {} of its best, and the shortlist {}.\n",
        score->devices, percent_text(score->default_share), percent_text(score->shortlist_share));
  }
  return text;
}

}  // namespace

std::string defaults_text(const std::vector<KernelDefaults>& kernels) {
  std::vector<std::string> parts(kernels.size());
  std::ranges::transform(kernels, parts.begin(), kernel_defaults_text);
  return join(parts, "\n");
}

Json defaults_json(const std::vector<KernelDefaults>& kernels, Rule rule) {
  Json json{{"rule", kRuleNames.of(rule)}, {"kernels", Json::array()}};
  for (const KernelDefaults& kernel : kernels) {
    Json entry{{"kernel", kernel.kernel},   {"origin", kOriginNames.of(kernel.origin)},
               {"default", kernel.overall}, {"shortlist", kernel.shortlist},
               {"vendors", Json::array()},  {"architectures", Json::array()},
               {"leave_one_out", nullptr}};
    for (const auto& [family, devices, setting] : kernel.groups) {
      entry[family.architecture.empty() ? "vendors" : "architectures"].push_back(
          {{"vendor", family.vendor},
           {"architecture", name_json(family.architecture)},
           {"devices", devices},
           {"default", setting}});
    }
    for (const DeviceDefault& device : kernel.devices) {
      entry["devices"].push_back({{"device", device.name},
                                  {"vendor", name_json(device.family.vendor)},
                                  {"architecture", name_json(device.family.architecture)},
                                  {"best", device.best},
                                  {"default_loss", loss_at(device.default_share)},
                                  {"shortlist_loss", loss_at(device.shortlist_share)}});
    }
    if (const auto& score = kernel.held_out) {
      entry["leave_one_out"] = {{"devices", score->devices},
                                {"failures", score->failures},
                                {"default", score->default_share},
                                {"shortlist", score->shortlist_share}};
    }
    json["kernels"].push_back(std::move(entry));
  }
  return json;
}

}  // namespace wattune
