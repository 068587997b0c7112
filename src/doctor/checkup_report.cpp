#include "doctor/checkup_report.hpp"

#include "base/json.hpp"
#include "base/units.hpp"

namespace wattune {
namespace {

constexpr Names<Finding::Grade, 3> kGradeNames{"a grade", {"ok", "unknown", "problem"}};

std::string line_of(std::string_view mark, std::string_view topic, std::string_view text) {
  return fmt::format("  {:<9}{:<15}{}\n", mark, topic, printable(text));
}

std::string findings_text(const std::vector<Finding>& findings) {
  constexpr Names<Finding::Grade, 3> kMarks{"", {"ok", "note", "PROBLEM"}};
  std::string text;
  for (const Finding& finding : findings) {
    text += line_of(kMarks.of(finding.grade), finding.topic, finding.text);
    if (finding.remedy.empty()) continue;
    for (const std::string_view line : split(finding.remedy, '\n')) text += line_of("", "", line);
  }
  return text;
}

std::string state_text(const GpuState& state, std::optional<double> watts) {
  const auto mhz = [](std::optional<unsigned> clock) { return clock ? fmt::format("{} MHz", *clock) : "unknown"; };
  return fmt::format("{}, core {}, memory {}, utilisation {}{}{}", power_text(watts), mhz(state.core_mhz),
                     mhz(state.mem_mhz), percent_text(state.utilization), state.idle ? ", flagged idle" : "",
                     state.throttle_reasons.empty() ? "" : ", throttled by " + join(state.throttle_reasons, ", "));
}

std::string load_test_text(const LoadTest& test) {
  std::vector<std::string> ratios, costs;
  for (const auto& [rate, ratio] : test.agreements)
    ratios.push_back(fmt::format("{} at {} reads/s", percent_text(ratio), rate));
  for (const auto& [call, seconds] : test.call_s) costs.push_back(call + " " + duration_text(seconds));
  const auto measured = [](const char* topic, const std::string& text) { return line_of("measured", topic, text); };
  return measured("at rest", state_text(test.at_rest, test.rest_w)) +
         measured("under load", state_text(test.under_load, test.load_w)) +
         measured("update periods", fmt::format("power {}, counter {}", duration_text(test.power_period_s),
                                                duration_text(test.counter_period_s))) +
         measured("utilisation", "lags by up to " + duration_text(test.utilization_lag_s)) +
         (ratios.empty() ? "" : measured("counter/power", join(ratios, ", "))) +
         measured("one call", join(costs, ", "));
}

Json findings_json(const std::vector<Finding>& findings) {
  Json json = Json::array();
  for (const Finding& finding : findings) {
    json.push_back({{"topic", finding.topic},
                    {"grade", kGradeNames.of(finding.grade)},
                    {"text", finding.text},
                    {"remedy", name_json(finding.remedy)}});
  }
  return json;
}

Json state_json(const GpuState& state, std::optional<double> watts) {
  return {{"power_w", watts},       {kCoreMhz, state.core_mhz},
          {kMemMhz, state.mem_mhz}, {"utilization", state.utilization},
          {"idle", state.idle},     {"throttle_reasons", state.throttle_reasons}};
}

Json load_test_json(const LoadTest& test) {
  Json ratios = Json::array();
  for (const auto& [rate, ratio] : test.agreements) ratios.push_back({{"reads_per_s", rate}, {"ratio", ratio}});
  return {{"at_rest", state_json(test.at_rest, test.rest_w)},
          {"under_load", state_json(test.under_load, test.load_w)},
          {"power_period_s", test.power_period_s},
          {"counter_period_s", test.counter_period_s},
          {"utilization_lag_s", test.utilization_lag_s},
          {"counter_over_power", ratios},
          {"call_s", test.call_s}};
}

}  // namespace

std::string checkup_text(const Checkup& checkup) {
  std::string text = "This machine\n" + findings_text(checkup.machine);
  for (const GpuCheckup& one : checkup.gpus) {
    text +=
        fmt::format("\n{}: {} be measured, and {}\n", printable(one.gpu.label()), one.can_measure ? "can" : "cannot",
                    one.can_tune == false ? "cannot be tuned" : "can be tuned if you have permission");
    text += findings_text(one.findings) + (one.load ? load_test_text(*one.load) : "");
  }
  return text;
}

Json checkup_json(const Checkup& checkup) {
  Json devices = Json::array();
  for (const GpuCheckup& one : checkup.gpus) {
    devices.push_back({{"uuid", one.gpu.uuid},
                       {"name", one.gpu.name},
                       {"can_measure", one.can_measure},
                       {"can_tune", one.can_tune},
                       {"findings", findings_json(one.findings)},
                       {"load", one.load ? load_test_json(*one.load) : Json()}});
  }
  return {{"findings", findings_json(checkup.machine)}, {"devices", devices}};
}

}  // namespace wattune
