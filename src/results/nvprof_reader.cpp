#include <array>
#include <cctype>
#include <cmath>

#include "base/text.hpp"
#include "results/kernel_rows.hpp"
#include "results/profile_csv.hpp"

namespace wattune {
namespace {

// To fractions and GB/s. nvprof's prefixes are powers of two.
constexpr auto kNvprofScales = std::to_array<std::pair<std::string_view, double>>(
    {{"", 1}, {"%", 0.01}, {"b/s", 0x1p-30}, {"kb/s", 0x1p-20}, {"mb/s", 0x1p-10}, {"gb/s", 1}, {"tb/s", 0x1p10}});

std::string suffix_of(std::string_view cell) {
  const std::size_t last_digit = cell.find_last_of("0123456789");
  return last_digit == std::string_view::npos ? "" : lowercase(trim(cell.substr(last_digit + 1)));
}

std::optional<double> nvprof_metric(const Table& table, Table::Column column) {
  const std::string_view cell = trim(table.text(column));
  // A level such as "Low (1)", or "<OVERFLOW>".
  if (cell.ends_with(')') || cell.ends_with('>')) return std::nullopt;
  const std::string suffix = suffix_of(cell);
  for (const auto& [unit, scale] : kNvprofScales) {
    if (unit != suffix) continue;
    const auto value = table.number(column, unit);
    if (value < 0 && value) throw table.error(column, "a counter cannot be negative");
    return value ? std::optional(*value * scale) : std::nullopt;
  }
  throw table.error(column, fmt::format("'{}' is not a number in a unit that nvprof uses", excerpt(cell)));
}

void read_nvprof_metrics(Table& table, const MeasurementSink& sink) {
  const auto kernel = table.require({"kernel"}), name = table.require({"metric_name"}), mean = table.require({"avg"});
  const auto device = table.find({"device"});
  KernelRows kernels(table, {"device", "kernel"});
  while (table.next_row()) {
    std::string metric = column_key(table.text(name));
    if (metric.empty()) throw table.error(name, "the name is missing");
    if (metric == "sm_activity") metric = "sm_efficiency";  // as other releases call it
    if (const auto value = nvprof_metric(table, mean)) kernels.of_current_row(kernel, device).counters[metric] = *value;
  }
  for (Measurement& row : kernels.take()) {
    complete_warps(row.counters);
    sink(std::move(row));
  }
}

// Such as cudaMalloc or cuInit. Only the name tells them in files from before CUDA 9, which have no Type column.
bool is_api_call(std::string_view name) {
  if (!name.starts_with("cu") || name.find_first_of("(<") != std::string_view::npos) return false;
  name.remove_prefix(name.starts_with("cuda") ? 4 : 2);
  return !name.empty() && std::isupper(static_cast<unsigned char>(name[0])) != 0;
}

std::optional<double> launched_warps(const Table& table) {
  double blocks = 1, threads = 1;
  for (const std::string axis : {"x", "y", "z"}) {
    const auto grid = table.find({"grid_" + axis}), block = table.find({"block_" + axis});
    if (!grid || !block) return std::nullopt;
    blocks *= table.count(*grid).value_or(0);
    threads *= table.count(*block).value_or(0);
  }
  const double warps = blocks * std::ceil(threads / kThreadsPerWarp);
  return is_real_quantity(warps) ? std::optional(warps) : std::nullopt;
}

void read_nvprof_times(Table& table, const MeasurementSink& sink) {
  const auto name = table.require({"name"}), time = table.require({"avg", "duration"});
  const auto type = table.find({"type"}), device = table.find({"device"});
  // Remarks such as "No API activities were profiled." follow the rows.
  if (type) table.allow_short_rows(*type);
  while (table.next_row()) {
    const std::string_view title = trim(table.text(name));
    if (type ? column_key(table.text(*type)) != "gpu_activities" : is_api_call(title)) continue;
    if (title.starts_with('[')) continue;  // [CUDA memcpy HtoD], [CUDA memset]
    Measurement row = kernel_in(table, name, device);
    const std::string suffix = suffix_of(table.text(time));
    row.time_s = seconds_in(table, time, suffix.empty() ? table.unit(time) : suffix, table.number(time, suffix));
    if (const auto warps = launched_warps(table)) row.counters["warps"] = *warps;
    sink(std::move(row));
  }
}

}  // namespace

bool is_nvprof_header(const TableHeader& header) {
  if (header.has("kernel") && header.has("metric_name")) return true;
  return header.has("name") &&
         ((header.has("calls") && header.has("avg")) || (header.has("duration") && header.has("grid_x")));
}

void read_nvprof(Table& table, const MeasurementSink& sink) {
  if (table.header().has("metric_name")) return read_nvprof_metrics(table, sink);
  read_nvprof_times(table, sink);
}

}  // namespace wattune
