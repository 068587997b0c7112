#include "predict/savings_report.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/units.hpp"
#include "text/text_table.hpp"

namespace wattune {
namespace {

constexpr std::size_t kFixedSettingsShown = 5;

std::string limit_text(std::optional<double> limit) { return limit ? percent_text(limit) : "none"; }

std::string headline(const DeviceSavings& device) {
  const SavingsAtLimit& main = device.main;
  std::string text = fmt::format(
      "Mean energy saving over {}{}, from {} rows, with {}:\n\n", counted(main.workloads.size(), "workload"),
      device.device.empty() ? "" : " on " + printable(device.device), kOriginNames.of(device.origin),
      main.max_slowdown ? "a slowdown limit of " + percent_text(main.max_slowdown) : "no slowdown limit");
  const auto line = [&](std::optional<double> saving, std::string_view meaning) {
    text += fmt::format("{:>7}  {}\n", percent_text(saving), meaning);
  };
  if (main.picks > 0) {
    line(main.model_saving, device.held_out ? "at the model's picks, each made without seeing that workload's sweep"
                                            : "at the picks of the tables' model, which had seen these workloads");
    line(main.model_saving_reverting, "if every pick that measures worse than the default were taken back");
  }
  line(main.oracle_saving, main.max_slowdown
                               ? "the oracle: each workload at its best measured setting, never over the limit"
                               : "the oracle: each workload at its best measured setting");
  line(main.best_fixed.saving, "the best fixed setting, " + printable(to_text(main.best_fixed.setting)));
  if (main.picks == 0) return text + "\nA model's picks need other workloads to learn from.\n";
  text += fmt::format("\n{} of {} picks measure more than {} slower than the default, {}.\n",
                      main.max_slowdown ? main.over_limit : main.over_10_percent, main.picks,
                      percent_text(main.max_slowdown.value_or(0.1)), printable(to_text(device.default_setting)));
  std::vector<std::string> regimes;
  for (const auto& [regime, saving] : main.by_regime)
    regimes.push_back(wang2018::kRegimeNames.of(regime) + " " + percent_text(saving));
  if (!regimes.empty()) text += fmt::format("By regime, with bad picks taken back: {}.\n", join(regimes, ", "));
  return text;
}

std::string workloads_table(const SavingsAtLimit& main) {
  TextTable table({"workload", "best setting", "saving>", "slowdown>", "model's pick", "saving>", "slowdown>"});
  for (const auto& [workload, regime, best, pick] : main.workloads) {
    table.add({workload, to_text(best.setting), percent_text(best.saving), percent_text(best.slowdown),
               pick ? to_text(pick->setting) : "", pick ? percent_text(pick->saving) : "",
               pick ? percent_text(pick->slowdown) : ""});
  }
  return table.text();
}

std::string tradeoff_table(const DeviceSavings& device) {
  TextTable table({"slowdown limit", "model's picks>", "mean slowdown>", "over the limit>", "oracle>", "best fixed>"});
  for (const SavingsAtLimit& at : device.tradeoff) {
    table.add({limit_text(at.max_slowdown), percent_text(at.model_saving), percent_text(at.model_slowdown),
               fmt::format("{} of {}", at.over_limit, at.picks), percent_text(at.oracle_saving),
               percent_text(at.best_fixed.saving)});
  }
  return table.text();
}

std::string fixed_table(std::vector<FixedSavings> fixed, bool every_setting) {
  std::ranges::stable_sort(fixed, std::greater{},
                           [](const FixedSavings& at) { return std::pair(at.workloads, at.saving); });
  const std::size_t hidden = every_setting ? 0 : fixed.size() - std::min(fixed.size(), kFixedSettingsShown);
  fixed.resize(fixed.size() - hidden);
  TextTable table({"fixed setting", "workloads>", "saving>", "screened>", "mean slowdown>"});
  for (const FixedSavings& at : fixed) {
    table.add({to_text(at.setting), std::to_string(at.workloads), percent_text(at.saving),
               percent_text(at.saving_screened), percent_text(at.slowdown)});
  }
  return table.text() + (hidden > 0 ? fmt::format("--all shows the other {}.\n", hidden) : "");
}

Json choice_json(const Choice& choice) {
  return {{"setting", choice.setting}, {"saving", choice.saving}, {"slowdown", choice.slowdown}};
}

Json limit_json(const SavingsAtLimit& at) {
  return {{"max_slowdown", at.max_slowdown},
          {"model_saving", at.model_saving},
          {"model_saving_reverting", at.model_saving_reverting},
          {"model_slowdown", at.model_slowdown},
          {"picks", at.picks},
          {"over_limit", at.over_limit},
          {"oracle_saving", at.oracle_saving},
          {"oracle_slowdown", at.oracle_slowdown},
          {"best_fixed", {{"setting", at.best_fixed.setting}, {"saving", at.best_fixed.saving}}}};
}

Json device_savings_json(const DeviceSavings& device) {
  const SavingsAtLimit& main = device.main;
  Json json{{"device", name_json(device.device)},
            {"origin", kOriginNames.of(device.origin)},
            {"default", device.default_setting},
            {"cross_validated", device.held_out}};
  json.update(limit_json(main));
  json.update({{"max_saving", main.max_saving},
               {"within_10_percent_saving", main.within_10_percent_saving},
               {"within_10_percent_slowdown", main.within_10_percent_slowdown},
               {"over_10_percent", main.over_10_percent},
               {"by_regime", Json::object()},
               {"tradeoff", Json::array()}});
  for (const auto& [regime, saving] : main.by_regime) json["by_regime"][wang2018::kRegimeNames.of(regime)] = saving;
  for (const SavingsAtLimit& at : device.tradeoff) json["tradeoff"].push_back(limit_json(at));
  for (const auto& [workload, regime, best, pick] : main.workloads) {
    json["workloads"].push_back({{"workload", workload},
                                 {"regime", wang2018::kRegimeNames.of(regime)},
                                 {"default", device.default_setting},
                                 {"best", choice_json(best)},
                                 {"pick", pick ? choice_json(*pick) : Json()}});
  }
  for (const FixedSavings& at : device.fixed) {
    json["fixed"].push_back({{"setting", at.setting},
                             {"workloads", at.workloads},
                             {"saving", at.saving},
                             {"saving_screened", at.saving_screened},
                             {"slowdown", at.slowdown}});
  }
  return json;
}

}  // namespace

std::string savings_text(const DeviceSavings& device, bool every_setting) {
  return join({headline(device), workloads_table(device.main), tradeoff_table(device),
               fixed_table(device.fixed, every_setting)},
              "\n");
}

Json savings_json(const std::vector<DeviceSavings>& devices) {
  Json json;
  for (const DeviceSavings& device : devices) json["devices"].push_back(device_savings_json(device));
  return json;
}

}  // namespace wattune
