#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "results/kernel_rows.hpp"
#include "results/ncu_metrics.hpp"
#include "results/profile_csv.hpp"
#include "text/unit_names.hpp"

namespace wattune {
namespace {

bool names_a_metric(std::string_view title) { return title.find("__") != std::string_view::npos; }

// A total stays whole until a prefix such as that of "Kbyte" scales it.
bool is_whole_count(std::string_view metric, std::string_view unit) {
  if (const auto seconds = seconds_per(unit)) return *seconds < 1e-8;
  return unit_scale(unit).value_or(1) == 1 &&
         (metric.ends_with(".sum") || metric.ends_with("_count") || metric.ends_with("_size"));
}

void read_ncu_metric(const Table& table, Table::Column column, std::string_view title, std::string_view unit,
                     Measurement& launch) {
  const std::string metric = ncu_metric_name(title, unit);
  const std::string_view cell = trim(table.text(column));
  if (metric == kNcuDeviceName) launch.device = with_plain_spaces(cell);
  if (metric.empty() || metric.starts_with("device__attribute_") || is_missing(cell) || cell.ends_with("n/a")) return;
  // Some metrics are text, such as a cache policy.
  if (!read_number(cell).is_number() && !ncu_metric_is_mapped(metric)) return;
  const double value = (is_whole_count(metric, unit) ? table.count(column) : table.number(column)).value_or(0);
  if (metric == kNcuDuration) {
    launch.time_s = seconds_in(table, column, unit, value);
    return;
  }
  const double scaled = value * unit_scale(unit).value_or(1);
  if (value < 0 && ncu_metric_is_mapped(metric)) throw table.error(column, "a counter cannot be negative");
  if (std::abs(scaled) > 1e30) throw table.error(column, fmt::format("{} is out of any real range", value));
  launch.counters[metric] = scaled;
}

void emit_launch(Measurement launch, const MeasurementSink& sink) {
  translate_ncu_metrics(launch.counters);
  if (launch.time_s || !launch.counters.empty()) sink(std::move(launch));
}

void read_ncu_details(Table& table, const MeasurementSink& sink) {
  const auto kernel = table.require({"kernel_name"}), name = table.require({"metric_name"});
  const auto unit = table.require({"metric_unit"}), value = table.require({"metric_value", "average"});
  const auto device = table.find({"device"});
  // Only the rows of advice fill the columns after the value.
  table.allow_short_rows(std::max({kernel, name, unit, value}));
  KernelRows launches(table, {"id", "process_id", "kernel_name", "device", "block_size", "grid_size"});
  while (table.next_row()) {
    read_ncu_metric(table, value, table.text(name), trim(table.text(unit)), launches.of_current_row(kernel, device));
  }
  for (Measurement& launch : launches.take()) emit_launch(std::move(launch), sink);
}

void read_ncu_raw(Table& table, const MeasurementSink& sink) {
  const auto kernel = table.require({"kernel_name"});
  const auto device = table.find({"device"});
  const std::vector<std::string>& titles = table.header().titles;
  table.allow_short_rows(kernel);
  while (table.next_row()) {
    Measurement launch = kernel_in(table, kernel, device);
    for (Table::Column column = 0; column < titles.size(); ++column) {
      if (names_a_metric(titles[column])) read_ncu_metric(table, column, titles[column], table.unit(column), launch);
    }
    emit_launch(std::move(launch), sink);
  }
}

}  // namespace

bool is_ncu_header(const TableHeader& header) {
  return header.has("kernel_name") && !header.has("workload") &&
         (header.has("metric_name") || std::ranges::any_of(header.titles, names_a_metric));
}

void read_ncu(Table& table, const MeasurementSink& sink) {
  if (table.header().has("metric_name")) return read_ncu_details(table, sink);
  read_ncu_raw(table, sink);
}

}  // namespace wattune
