#include "predict/learned/inputs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/statistics.hpp"

namespace wattune::learned {
namespace {

constexpr std::size_t kMostUnknownCounters = 8;
constexpr double kLargest = 1e60;  // far from overflow, even when squared

// A row for each likeness and a column for each role.
constexpr std::array<std::array<double, static_cast<std::size_t>(Role::unknown) + 1>, 3> kWeights{{
    {0.4, 2.0, 0.3, 0.2, 0.5, 0.1, 0.1, 0.1, 0.1, 0.2, 0.5, 1.0, 0.5, 0.3},
    {1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.7},
    {3.0, 1.5, 0.5, 0.5, 1.0, 0.5, 0.5, 0.5, 0.5, 0.5, 1.0, 0.5, 0.5, 0.5},
}};

// The first that the data has fills its role.
std::vector<Input> known_inputs() {
  return {{Role::power},
          {Role::dram, {"dram_read_transactions", "dram_write_transactions"}, true},
          {Role::dram, {"dram_active"}},
          {Role::l2, {"l2_read_transactions", "l2_write_transactions"}, true},
          {Role::shared, {"shared_load_transactions", "shared_store_transactions"}, true},
          {Role::issue, {"inst_executed"}, true},
          {Role::fp64, {"inst_fp_64"}, true},
          {Role::fp64, {"fp64_active"}},
          {Role::fp32, {"inst_fp_32"}, true},
          {Role::fp32, {"fp32_active"}},
          {Role::fp16, {"fp16_active"}},
          {Role::tensor, {"tensor_active"}},
          {Role::occupancy, {"achieved_occupancy"}},
          {Role::occupancy, {"sm_occupancy"}},
          {Role::sm, {"sm_efficiency"}},
          {Role::sm, {"sm_active"}},
          {Role::gpu_util, {"gpu_util_pct"}},
          {Role::mem_util, {"mem_util_pct"}}};
}

std::optional<double> counter_in(const Measurement& row, std::string_view name) {
  auto found = row.counters.find(name);
  // nvprof's name for it differs between releases.
  if (found == row.counters.end() && name == "sm_efficiency") found = row.counters.find("sm_activity");
  if (found == row.counters.end() || !(std::abs(found->second) < kLargest)) return std::nullopt;
  return found->second;
}

// Whether the input is worth having.
bool measure_range(Input& input, std::span<const Measurement* const> rows) {
  std::vector<double> values;
  for (const Measurement* row : rows) {
    if (const auto value = input.value(*row)) values.push_back(*value);
  }
  if (2 * values.size() <= rows.size()) return false;
  input.low = std::ranges::min(values);
  input.high = std::ranges::max(values);
  input.typical = median(std::move(values));
  return input.role == Role::power || input.low < input.high;
}

}  // namespace

std::string Input::name() const {
  if (counters.empty()) return "power_w";
  return fmt::format("{}{}", fmt::join(counters, " + "), per_second ? " per second" : "");
}

std::optional<double> Input::value(const Measurement& row) const {
  if (counters.empty()) return row.power_w;
  double sum = 0;
  for (const std::string& counter : counters) {
    const auto part = counter_in(row, counter);
    if (!part) return std::nullopt;
    sum += *part;
  }
  return per_second ? sum / row.time_s.value() : sum;
}

// Some new workload always lies just past the extremes, which is no cause for doubt.
bool Input::far_from_range(double value) const {
  const double slack = 0.05 * std::max(std::abs(low), std::abs(high));
  return value < low - slack || value > high + slack;
}

bool has_time_and_power(const Measurement& row) {
  const auto sound = [](std::optional<double> value) { return value && *value > 1e-30 && *value < 1e30; };
  return row.ok() && sound(row.time_s) && sound(row.power_w);
}

std::vector<Input> choose_inputs(std::span<const Measurement* const> rows) {
  std::vector<Input> chosen;
  for (Input& input : known_inputs()) {
    const bool filled = !chosen.empty() && chosen.back().role == input.role;
    if (!filled && measure_range(input, rows)) chosen.push_back(std::move(input));
  }
  if (chosen.size() > 1) return chosen;

  std::set<std::string> names;
  for (const Measurement* row : rows) {
    for (const auto& [name, value] : row->counters) names.insert(name);
  }
  for (const char* of_the_host : {"user_s", "system_s", "peak_memory_bytes", kOutputDigest, kSourceDigest,
                                  kComputeUnits, kWarmUp, kAnchorTime, kAnchorEnergy})
    names.erase(of_the_host);
  for (const std::string& name : names) {
    Input input{Role::unknown, {name}};
    if (chosen.size() <= kMostUnknownCounters && measure_range(input, rows)) chosen.push_back(std::move(input));
  }
  return chosen;
}

std::vector<std::string> missing_counters(std::span<const Input> inputs, const Measurement& row) {
  std::vector<std::string> missing;
  for (const Input& input : inputs) {
    for (const std::string& counter : input.counters) {
      if (!counter_in(row, counter)) missing.push_back(counter);
    }
  }
  return missing;
}

Features features_of(std::span<const Input> inputs, const Measurement& row) {
  Features features;
  for (const Input& input : inputs) {
    // Zero need not mean idle for an unknown counter.
    const double origin = input.role == Role::unknown ? input.low : std::min(input.low, 0.0);
    const double scaled = (input.value(row).value_or(input.typical) - origin) / std::max(input.high - origin, 1e-60);
    features.push_back(std::clamp(scaled, -10.0, 10.0));
  }
  return features;
}

double distance(std::span<const Input> inputs, Likeness likeness, const Features& a, const Features& b) {
  const auto& weights = kWeights[static_cast<std::size_t>(likeness)];
  double sum = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const double step = weights[static_cast<std::size_t>(inputs[i].role)] * (a[i] - b[i]);
    sum += step * step;
  }
  return std::sqrt(sum);
}

}  // namespace wattune::learned
