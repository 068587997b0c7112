#include "results/kernel_rows.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "base/text.hpp"
#include "text/unit_names.hpp"

namespace wattune {
namespace {

constexpr std::size_t kValuesPerMetric = 2;

// nvprof appends " (0)" to a device, and " [123]" to a launch.
std::string_view without_index(std::string_view name, std::string_view opening, char closing) {
  const std::size_t at = name.rfind(opening);
  if (at == std::string_view::npos || !name.ends_with(closing)) return name;
  return name.find_first_not_of("0123456789", at + opening.size()) == name.size() - 1 ? name.substr(0, at) : name;
}

std::string_view without_parameters(std::string_view signature) {
  if (!signature.ends_with(')')) return signature;
  int depth = 0;
  for (std::size_t at = signature.size() - 1; at > 0; --at) {
    depth += signature[at] == ')' ? 1 : 0;
    if (signature[at] == '(' && --depth == 0) return trim(signature.substr(0, at));
  }
  return signature;
}

}  // namespace

std::string with_plain_spaces(std::string_view text) {
  return boost::replace_all_copy(std::string(text), "\u00a0", " ");
}

Measurement kernel_in(const Table& table, Table::Column kernel, std::optional<Table::Column> device) {
  const std::string signature = with_plain_spaces(table.text(kernel));
  std::string_view name = without_parameters(without_index(trim(signature), " [", ']'));
  if (name.starts_with("void ")) name.remove_prefix(5);
  if (name.empty()) throw table.error(kernel, "the name is missing");
  Measurement row{.workload = std::string(name), .origin = Origin::recorded};
  // Nsight Compute has only the GPU's index there.
  if (device && !read_number(trim(table.text(*device))).is_number()) {
    row.device = without_index(trim(with_plain_spaces(table.text(*device))), " (", ')');
  }
  return row;
}

double seconds_in(const Table& table, Table::Column column, std::string_view unit, std::optional<double> value) {
  if (!value) throw table.error(column, "the value is missing");
  if (unit.empty()) throw table.error(column, "the time has no unit; keep the units that the profiler wrote");
  const auto scale = seconds_per(unit);
  if (!scale) throw table.error(column, fmt::format("'{}' is not a unit of time", excerpt(unit)));
  if (!is_real_quantity(*value * *scale)) throw table.error(column, fmt::format("{} is not a real time", *value));
  // Dividing by a whole number keeps 11904 ns at 1.1904e-05 s.
  return *scale < 1 ? *value / std::round(1 / *scale) : *value * *scale;
}

void complete_warps(Counters& counters) {
  const auto positive = [&](const char* name) {
    return counters.contains(name) && is_real_quantity(counters.at(name));
  };
  if (!positive("inst_executed")) return;
  const double instructions = counters.at("inst_executed");
  if (positive("inst_per_warp")) counters.emplace("warps", std::round(instructions / counters.at("inst_per_warp")));
  if (positive("warps")) counters.emplace("inst_per_warp", instructions / counters.at("warps"));
}

KernelRows::KernelRows(const Table& table, std::initializer_list<std::string_view> identifying_keys)
    : table_(table), metric_name_(table.find({"metric_name"})) {
  for (const std::string_view key : identifying_keys) {
    if (const auto column = table.find({key})) identifying_.push_back(*column);
  }
}

Measurement& KernelRows::of_current_row(Table::Column kernel, std::optional<Table::Column> device) {
  held_.add(kValuesPerMetric + (metric_name_ ? values_in(table_.text(*metric_name_)) : 0), table_.name());
  std::vector<std::string> identity;
  identity.reserve(identifying_.size());
  for (const Table::Column column : identifying_) identity.emplace_back(trim(table_.text(column)));
  const auto [entry, is_new] = positions_.try_emplace(std::move(identity), kernels_.size());
  if (is_new) {
    held_.add(values_in(kernels_.emplace_back(kernel_in(table_, kernel, device))), table_.name());
    for (const std::string& cell : entry->first) held_.add(1 + values_in(cell), table_.name());
  }
  return kernels_[entry->second];
}

}  // namespace wattune
