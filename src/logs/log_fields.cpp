#include "logs/log_fields.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace wattune {
namespace {

// nvidia-smi's plain power is a one-second average on most recent GPUs, so its instant one comes first.
constexpr auto kLoggedPowers = std::to_array<std::string_view>(
    {"power_draw_instant", "power_draw", "power", "power_draw_average", "power_usage", "socket_power", "board_power",
     "graphics_package_power", "socket_graphics_package_power", "dcgm_fi_dev_power_usage", "power_consumption", "watts",
     "pwr"});
constexpr auto kLoggedTimes =
    std::to_array<std::string_view>({"timestamp", "time", "t", "datetime", "date_time", "time_stamp", "ts", "unix_time",
                                     "elapsed", "elapsed_time", "seconds"});
constexpr auto kLoggedIds =
    std::to_array<std::string_view>({"gpu_index", "gpu_id", "gpu_idx", "index", "uuid", "gpu_uuid", "pci_bus_id",
                                     "gpu_bus_id", "serial", "gpu", "device_id", "device_index", "device", "card"});
constexpr auto kLoggedLimits =
    std::to_array<std::string_view>({"enforced_power_limit", "power_limit", "power_cap", "max_power"});

// The GPU's number in a header such as "GPU 0", "gpu1_power_w" or "power_2". It leaves the key's unit in `unit`.
std::optional<std::string> gpu_of_own_column(std::string key, std::string& unit) {
  unit = take_unit(key, Field::power);
  const std::size_t start = key.find_first_of("0123456789"), end = key.find_last_of("0123456789") + 1;
  if (start == std::string::npos || !parse_number(key.substr(start, end - start))) return std::nullopt;
  const std::string rest = key.substr(0, start) + "_" + key.substr(end);
  constexpr auto kWords = std::to_array<std::string_view>({"", "gpu", "card", "power", "draw", "usage", "watts", "w"});
  const auto is_known = [&](std::string_view word) { return std::ranges::count(kWords, word) > 0; };
  return rest != "_" && std::ranges::all_of(split(rest, '_'), is_known) ? std::optional(key.substr(start, end - start))
                                                                        : std::nullopt;
}

std::vector<LogFields::Series> series_in(const TableHeader& header, const ColumnChoices& choices) {
  const std::vector<FoundColumn> powers = choices.find(header, Field::power, kLoggedPowers);
  std::vector<LogFields::Series> series;
  if (choices.has(Field::power)) {
    for (const FoundColumn& power : powers)
      series.push_back({powers.size() > 1 ? header.titles[power.column] : "", {power}});
    return series;
  }
  for (Table::Column column = 0; column < header.keys.size(); ++column) {
    std::string unit;
    if (const auto id = gpu_of_own_column(header.keys[column], unit))
      series.push_back({*id, {{column, Field::power, unit}}});
  }
  // Beside a column for each GPU, a plain power is their total.
  if (series.size() > 1 || powers.empty()) return series;
  return {{"", powers}};
}

}  // namespace

LogFields LogFields::of(const Table& table, const ColumnChoices& choices) {
  const TableHeader& header = table.header();
  LogFields fields{series_in(header, choices),
                   best_of(table, choices.find(header, Field::time, kLoggedTimes)),
                   best_of(table, choices.find(header, Field::power_limit, kLoggedLimits)),
                   table.find({"date"}),
                   table.find({"hostname", "host", "node", "node_name", "machine"}),
                   table.find({"name", "gpu_name"}),
                   choices.find(header, Field::gpu, kLoggedIds)};
  if (fields.series.empty())
    throw missing_column(table.name(), header, "the power, such as nvidia-smi's power.draw", "power_w");
  for (const Series& one : fields.series) best_of(table, one.powers);
  if (choices.has(Field::gpu)) fields.host.reset();
  if (choices.has(Field::device)) fields.name = choices.find(header, Field::device, {}).front().column;
  if (!choices.has(Field::gpu) && !fields.id.empty()) fields.id.resize(fields.series[0].id.empty() ? 1 : 0);
  return fields;
}

bool is_log_header(const TableHeader& header, const ColumnChoices& choices) {
  const auto is_nvidia_smis = [](const std::string& key) {
    return key == "timestamp" || key == "power_w" || key == "utilization_gpu" || key == "power_draw" ||
           key.starts_with("power_draw_");
  };
  if (choices.fits(header) || std::ranges::any_of(header.keys, is_nvidia_smis)) return true;
  const ColumnChoices none;
  return !series_in(header, none).empty() &&
         !(none.find(header, Field::time, kLoggedTimes).empty() && none.find(header, Field::gpu, kLoggedIds).empty());
}

}  // namespace wattune
