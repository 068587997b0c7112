#include "results/sweep_fields.hpp"

#include <algorithm>
#include <array>

#include "base/setting.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

// A knob's header may say whether it holds what was asked for or what the GPU then did.
constexpr auto kAskedWords =
    std::to_array<std::string_view>({"target", "requested", "request", "req", "asked", "set", "setting", "setpoint",
                                     "locked", "lock", "nominal", "configured", "desired", "commanded"});
constexpr auto kReachedWords = std::to_array<std::string_view>({"avg", "average", "mean", "median", "current"});

template <class Words>
bool is_among(std::string_view word, const Words& words) {
  return std::ranges::count(words, word) > 0;
}

template <class Words>
bool has_any_of(const std::string& key, const Words& words) {
  return std::ranges::any_of(split(key, '_'), [&](std::string_view word) { return is_among(word, words); });
}

// The key of a column that says "asked for", as it would be without saying so. Empty for any other column.
std::string plain_key_of_asked(std::string key, Field field) {
  if (!has_any_of(key, kAskedWords)) return "";
  const std::string unit = take_unit(key, field);
  std::vector<std::string> words;
  for (const std::string_view word : split(key, '_')) {
    if (!is_among(word, kAskedWords)) words.emplace_back(word);
  }
  // "target_mhz" is the core's clock, and "power_target" a limit.
  if (words.empty() && field == Field::core && !unit.empty()) words.emplace_back("clock");
  if (words == std::vector<std::string>{"power"}) words.emplace_back("limit");
  if (!unit.empty()) words.push_back(unit);
  return join(words, "_");
}

// The likeliest first, and without their units.
const std::vector<std::string_view>& usual_in_sweeps(Field field) {
  static const std::map<Field, std::vector<std::string_view>> kUsual{
      {Field::device, {"device", "device_name", "gpu_name", "gpu_model", "gpu_type"}},
      {Field::workload,
       {"workload", "appname", "app", "app_name", "application", "benchmark", "program", "job", "task", "model",
        "model_name", "name"}},
      {Field::time,
       {"time", "runtime", "run_time", "exec_time", "execution_time", "duration", "elapsed", "elapsed_time",
        "time_taken", "wall_time", "latency"}},
      {Field::power, {"power", "power_draw", "power_usage", "power_consumption", "watts"}},
      {Field::energy, {"energy", "energy_consumption", "energy_consumed"}},
      {Field::core, {"core",     "coref",     "core_clock", "core_freq",       "core_frequency", "sm",
                     "sm_clock", "sm_clk",    "sm_freq",    "sm_frequency",    "graphics",       "graphics_clock",
                     "gr_clock", "clocks_sm", "clocks_gr",  "clocks_graphics", "sclk",           "gpu",
                     "clock",    "clk",       "freq",       "frequency"}},
      {Field::mem,
       {"mem", "memf", "memory", "mem_clock", "memory_clock", "mem_clk", "mem_freq", "memory_freq", "mem_frequency",
        "memory_frequency", "clocks_mem", "clocks_memory", "mclk"}},
      {Field::power_limit, {"power_limit", "power_cap", "powercap", "cap"}},
      {Field::gpu, {}},
      {Field::repeat, {}}};
  return kUsual.at(field);
}

std::vector<FoundColumn> usual_columns(const TableHeader& header, Field field, const ColumnChoices& choices) {
  std::vector<FoundColumn> found = choices.find(header, field, usual_in_sweeps(field));
  // Without a unit, these short words are as likely to be a utilisation or an index.
  std::erase_if(found, [&](const FoundColumn& one) {
    const std::string& key = header.keys[one.column];
    const bool is_clock = field == Field::core || field == Field::mem;
    const bool says_clock =
        key.ends_with('f') || key.find("cl") != std::string::npos || key.find("freq") != std::string::npos;
    return is_clock && one.unit.empty() && !says_clock;
  });
  return found;
}

// What was asked for is the setting. What the GPU reached differs from run to run, so taken for the setting it would
// keep repeats apart, and the luckiest would win.
std::vector<FoundColumn> sweep_columns(const TableHeader& header, Field field, const ColumnChoices& choices) {
  std::vector<FoundColumn> found = usual_columns(header, field, choices);
  const bool is_a_knob = field == Field::core || field == Field::mem || field == Field::power_limit;
  if (!is_a_knob || choices.has(field)) return found;
  TableHeader asked = header;
  for (std::string& key : asked.keys) key = plain_key_of_asked(key, field);
  if (auto columns = usual_columns(asked, field, choices); !columns.empty()) return columns;
  const auto is_reached = [&](const FoundColumn& one) { return says_reached(header.keys[one.column]); };
  if (!std::ranges::all_of(found, is_reached)) std::erase_if(found, is_reached);
  return found;
}

}  // namespace

bool says_asked_for(const std::string& key) { return has_any_of(key, kAskedWords); }
bool says_reached(const std::string& key) { return has_any_of(key, kReachedWords); }

SweepFields SweepFields::of(const Table& table, const ColumnChoices& choices) {
  const auto all = [&](Field field) { return sweep_columns(table.header(), field, choices); };
  const auto best = [&](Field field) { return best_of(table, all(field)); };
  SweepFields fields{best(Field::device),  best(Field::time), best(Field::power), best(Field::energy),
                     all(Field::workload), all(Field::gpu),   all(Field::repeat)};
  if (!choices.has(Field::workload) && !fields.workload.empty()) fields.workload = {best(Field::workload).value()};
  if (const auto gpu = fields.device || choices.has(Field::gpu) ? std::nullopt : table.find({"gpu"});
      gpu && table.is_text(*gpu))
    fields.device = {*gpu};
  for (const auto& [knob, field] :
       {std::pair{kCoreMhz, Field::core}, {kMemMhz, Field::mem}, {kPowerLimitW, Field::power_limit}}) {
    if (const auto found = best(field)) fields.knobs.emplace_back(knob, *found);
  }
  // Where one of the two is surer than the other, the other is only a counter.
  const auto sureness = [](const std::optional<FoundColumn>& one) {
    return !one ? 0 : one->was_chosen ? 3 : one->unit.empty() ? 1 : 2;
  };
  if (sureness(fields.energy) < std::max(2, sureness(fields.power)) && fields.power) fields.energy.reset();
  if (sureness(fields.power) < sureness(fields.energy)) fields.power.reset();
  if (!fields.time) throw missing_column(table.name(), table.header(), "the time", "time_s");
  if (!fields.power && !fields.energy)
    throw missing_column(table.name(), table.header(), "the power or the energy", "power_w");
  return fields;
}

bool is_sweep_header(const TableHeader& header, const ColumnChoices& choices) {
  if (header.keys.size() > 1 && choices.fits(header)) return true;
  std::size_t fields = 0, sure_fields = 0;
  for (const Field field : {Field::device, Field::workload, Field::time, Field::power, Field::energy, Field::core,
                            Field::mem, Field::power_limit}) {
    const std::vector<FoundColumn> found = sweep_columns(header, field, {});
    fields += found.empty() ? 0 : 1;
    sure_fields += !found.empty() && (!found[0].unit.empty() || header.keys[found[0].column] == "workload" ||
                                      header.keys[found[0].column] == "device")
                       ? 1
                       : 0;
  }
  // A title above the header may hold two such words by chance.
  return fields >= 3 || sure_fields >= 2;
}

}  // namespace wattune
