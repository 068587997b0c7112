#include "tune/parameter_report.hpp"

#include "base/json.hpp"
#include "base/units.hpp"
#include "text/text_table.hpp"
#include "tune/parameter_choice.hpp"
#include "tune/tuning_report.hpp"

namespace wattune {
namespace {

constexpr std::size_t kSettingsShown = 10;

std::string settings_table(const char* title, const std::vector<const Measurement*>& rows, const Setting& constants,
                           const TuningResult& result) {
  const bool has_energy = rows.front()->energy_j.has_value();
  TextTable table({title, "time>", has_energy ? "GPU energy>" : "", ""});
  for (const Measurement* row : std::span(rows).first(std::min(rows.size(), kSettingsShown))) {
    table.add({setting_text(without_shared(row->setting, constants)), duration_text(row->time_s),
               has_energy ? energy_text(row->energy_j) : "",
               row->setting == result.best              ? "best"
               : row->setting == result.default_setting ? "default"
                                                        : ""});
  }
  return table.text() + "\n";
}

std::string failures_text(const Recording& tried) {
  std::map<Status, std::size_t> counts;
  for (const auto& [setting, row] : tried.rows) ++counts[row.status];
  std::vector<std::string> parts;
  for (const auto& [status, count] : counts) parts.push_back(fmt::format("{} {}", count, kStatusNames.of(status)));
  return fmt::format("Tried          {}: {}\n", counted(tried.rows.size(), "setting"), join(parts, ", "));
}

}  // namespace

Setting without_shared(Setting setting, const Setting& other) {
  std::erase_if(
      setting, [&](const auto& entry) { return other.contains(entry.first) && other.at(entry.first) == entry.second; });
  return setting;
}

std::string parameter_tuning_text(const TuningResult& result) {
  Recording tried = group_recordings(result.runs).front();
  tried.default_setting = result.default_setting;
  Setting constants = tried.rows.size() > 1 ? result.best : Setting{};
  for (const auto& [setting, row] : tried.rows)
    constants = without_shared(constants, without_shared(constants, setting));

  std::string text =
      tuning_title(result) + settings_table("the best settings", ranked_rows(tried, result.goal), constants, result);
  if (const auto front = time_energy_front(tried); front.size() > 1)
    text += settings_table("the front of time against energy", front, constants, result);
  text += failures_text(tried) + tuning_answer(result);
  if (result.share_of_optimum)
    text += fmt::format("It reaches {} of the recording's best.\n", percent_text(result.share_of_optimum));
  return text;
}

Json parameter_tuning_json(const TuningResult& result) {
  const Recording tried = group_recordings(result.runs).front();
  Json front = Json::array(), failures = Json::array();
  for (const Measurement* row : time_energy_front(tried))
    front.push_back({{"setting", row->setting}, {"time_s", row->time_s}, {"energy_j", row->energy_j}});
  for (const Measurement& run : result.runs) {
    if (!run.ok())
      failures.push_back(
          {{"setting", run.setting}, {"status", kStatusNames.of(run.status)}, {"detail", name_json(run.detail)}});
  }
  return {{"time_s", result.best_time_s},
          {"energy_j", result.best_energy_j},
          {"share_of_optimum", result.share_of_optimum},
          {"front", front},
          {"failures", failures}};
}

}  // namespace wattune
