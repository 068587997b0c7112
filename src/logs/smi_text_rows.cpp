// What nvidia-smi prints for people: its table, and the long list of -q, repeated with -l or in a loop.
#include "base/text.hpp"
#include "logs/log_rows.hpp"
#include "logs/timestamp.hpp"
#include "text/numbers.hpp"

namespace wattune {
namespace {

// "200.00 W" or "200W", as the last thing in the text.
std::optional<double> watts_ending(std::string_view text) {
  text = trim(text);
  if (!text.ends_with('W')) return std::nullopt;
  text = trim(text.substr(0, text.size() - 1));
  const auto watts = parse_number(text.substr(text.rfind(' ') + 1));
  return watts >= 0 && watts < 1e9 ? watts : std::nullopt;
}

class SmiText {
 public:
  explicit SmiText(const LogRowSink& sink) : sink_(sink) {}

  void take_table_line(std::string_view line) {
    if (!line.starts_with('|')) {
      if (is_spelled_out_date(line)) t_s_ = times_.read(line);
      return;
    }
    const auto cells = split(line, '|');
    if (cells.size() < 4) return;
    const std::string_view first = trim(cells[1]), index = first.substr(0, first.find(' '));
    // A GPU has two lines: its index and name beside its bus address, and then its power over its limit.
    if (parse_number(index) && cells[2].find(':') != std::string_view::npos) {
      id_ = index;
      name_ = trim(first.substr(index.size(), std::max(first.rfind("  "), index.size()) - index.size()));
    } else if (const std::size_t slash = first.rfind(" /"); slash != std::string_view::npos && !id_.empty()) {
      power_w_ = watts_ending(first.substr(0, slash));
      limit_w_ = watts_ending(first.substr(slash + 2));
      end_gpu();
    }
  }

  void take_list_line(std::string_view line) {
    const std::size_t colon = line.find(" : ");
    const std::string_view key = trim(line.substr(0, colon)),
                           value = colon == std::string_view::npos ? "" : trim(line.substr(colon + 3));
    if (key == "Timestamp" && line.starts_with(key)) {
      end_gpu();
      t_s_ = times_.read(value);
    } else if (colon == std::string_view::npos && line.starts_with("GPU ")) {
      end_gpu();
      id_ = key.substr(4);
    } else if (key.ends_with("Power Readings")) {
      // The module's and the memory's readings have the same keys.
      is_own_power_ = key == "Power Readings" || key == "GPU Power Readings";
    } else if (key == "Product Name") {
      name_ = value;
    } else if (is_own_power_ && key.ends_with("Power Draw")) {
      if (const auto watts = watts_ending(value); watts && (!power_w_ || key.starts_with("Instant"))) power_w_ = watts;
    } else if (is_own_power_ && (key == "Power Limit" || key == "Current Power Limit")) {
      limit_w_ = watts_ending(value);
    }
  }

  void end_gpu() {
    if (!id_.empty()) sink_({id_, name_, t_s_, power_w_, "", limit_w_});
    id_.clear();
    name_.clear();
    power_w_ = limit_w_ = std::nullopt;
  }

 private:
  const LogRowSink& sink_;
  TimestampReader times_;
  std::string id_, name_;
  std::optional<double> t_s_, power_w_, limit_w_;
  bool is_own_power_ = false;
};

}  // namespace

std::optional<std::size_t> read_smi_text_rows(TextInput& input, const LogRowSink& sink) {
  const bool is_list = input.head().find("=NVSMI LOG=") != std::string_view::npos;
  if (!is_list && input.head().find("| NVIDIA-SMI ") == std::string_view::npos) return std::nullopt;
  SmiText text(sink);
  while (const auto line = input.next_line()) {
    try {
      is_list ? text.take_list_line(line->substr(0, line->find_last_not_of(" \r\n") + 1))
              : text.take_table_line(trim(*line));
    } catch (const Error& error) {
      throw bad_input("{}, line {}: {}", input.name(), input.line_number(), error.what());
    }
  }
  if (is_list) text.end_gpu();
  return 0;
}

}  // namespace wattune
