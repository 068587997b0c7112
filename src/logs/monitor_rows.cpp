#include <algorithm>

#include "base/text.hpp"
#include "logs/log_rows.hpp"
#include "logs/timestamp.hpp"
#include "text/table.hpp"

namespace wattune {
namespace {

void split_at_spaces(std::string_view line, std::vector<std::string_view>& words) {
  words.clear();
  const auto is_gap = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  for (auto start = line.begin(); (start = std::find_if_not(start, line.end(), is_gap)) != line.end();) {
    const auto end = std::find_if(start, line.end(), is_gap);
    words.emplace_back(start, end);
    start = end;
  }
}

struct MonitorLayout {
  std::size_t width = 0, id = 0;
  std::optional<std::size_t> power, date, time;
  bool has_entities = false;  // dcgmi writes "GPU 0" under one title

  static std::optional<MonitorLayout> of(std::string_view line) {
    line = trim(line);
    if (!line.starts_with('#')) return std::nullopt;
    const std::string lower = lowercase(line.substr(1));
    std::vector<std::string_view> titles;
    split_at_spaces(lower, titles);
    const bool has_entities = !titles.empty() && titles[0] == "entity";
    if (has_entities) titles.insert(titles.begin() + 1, "gpu");
    const auto find = [&](std::initializer_list<std::string_view> names) -> std::optional<std::size_t> {
      for (const std::string_view name : names) {
        if (const auto found = std::ranges::find(titles, name); found != titles.end()) return found - titles.begin();
      }
      return std::nullopt;
    };
    const auto id = find({"gpu"});
    if (!id || *id > 2 || !(has_entities || find({"pwr", "sm", "mclk", "fb"}))) return std::nullopt;
    return MonitorLayout{titles.size(),  *id,         find({"pwr", "powinst", "power"}), find({"date"}),
                         find({"time"}), has_entities};
  }
};

std::optional<MonitorLayout> find_layout(std::string_view head) {
  for (const std::string_view line : split(head, '\n')) {
    if (const auto layout = MonitorLayout::of(line.substr(0, line_length(line)))) return layout;
  }
  return std::nullopt;
}

std::optional<double> monitored_power(std::string_view cell) {
  if (const auto plain = parse_number(cell); plain >= 0 && plain < 1e9) return plain;
  if (is_missing(cell)) return std::nullopt;
  if (const auto local = read_number(cell).with_comma; local >= 0 && local < 1e9) return local;
  throw bad_input("'{}' is not a power", excerpt(cell));
}

}  // namespace

std::optional<std::size_t> read_monitor_rows(TextInput& input, const LogRowSink& sink) {
  if (!find_layout(input.head())) return std::nullopt;
  std::optional<MonitorLayout> layout;
  std::vector<std::string_view> words;
  TimestampReader times;
  std::size_t damaged = 0;
  while (const auto line = input.next_line()) {
    if (const auto next = MonitorLayout::of(*line)) layout = next;
    split_at_spaces(*line, words);
    if (!layout || words.size() <= layout->id || words[0].starts_with('#')) continue;
    if (!layout->power)
      throw bad_input("{} has no power column; use `nvidia-smi dmon -s p` or `dcgmi dmon -e 155`", input.name());
    // Units, messages, and entities that are not whole GPUs.
    if (!parse_number(words[layout->id]) || (layout->has_entities && lowercase(words[0]) != "gpu")) continue;
    const bool may_be_cut = *layout->power + 1 == layout->width && line->back() > ' ' && layout->has_entities &&
                            words.back().find_first_of(".,") == std::string_view::npos;
    if (words.size() != layout->width || may_be_cut) {
      ++damaged;
      continue;
    }
    LogRow row{words[layout->id]};
    try {
      row.power_w = monitored_power(words[*layout->power]);
      if (layout->time)
        row.t_s = times.read(layout->date ? fmt::format("{} {}", words[*layout->date], words[*layout->time])
                                          : std::string(words[*layout->time]));
    } catch (const Error& error) {
      throw bad_input("{}, line {}: {}", input.name(), input.line_number(), error.what());
    }
    sink(row);
  }
  return damaged;
}

}  // namespace wattune
