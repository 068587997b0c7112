#include "results/results_file.hpp"

#include "base/held_values.hpp"
#include "base/secrets.hpp"
#include "results/json_results.hpp"
#include "results/profile_csv.hpp"
#include "results/sweep_csv.hpp"
#include "results/sweep_fields.hpp"
#include "text/json_stream.hpp"

namespace wattune {
namespace {

struct MeasurementList {
  std::vector<Measurement> all;
  HeldValues held;

  void add_from(TextInput& input, const ColumnChoices& choices) {
    const std::size_t before = all.size();
    const auto keep = [&](Measurement measurement) {
      held.add(values_in(measurement), input.name());
      all.push_back(std::move(measurement));
    };
    read_results(input, keep, choices);
    if (all.size() == before) throw bad_input("{} has no rows", input.name());
  }
};

bool is_profile_header(const TableHeader& header) { return is_ncu_header(header) || is_nvprof_header(header); }

std::optional<TableHeader> find_known_header(TextInput& input, const ColumnChoices& choices) {
  // A profiled program's own output comes first, and may look like a sweep.
  if (input.head().find("== ") != std::string_view::npos) {
    if (auto header = find_header(input, is_profile_header)) return header;
  }
  return find_header(
      input, [&](const TableHeader& header) { return is_sweep_header(header, choices) || is_profile_header(header); });
}

void refuse_profile_without_table(TextInput& input) {
  const std::string_view head = input.head();
  if (head.find("==PROF==") == std::string_view::npos && head.find("==ERROR==") == std::string_view::npos) return;
  if (head.find("Section: ") != std::string_view::npos)
    throw bad_input("{} is ncu's report for people; run ncu with --csv", input.name());
  const std::size_t said = std::min(head.find("==ERROR=="), head.find("==WARNING=="));
  const std::string_view cause = said == std::string_view::npos ? "" : head.substr(said, 300);
  throw bad_input("{} is from a run of ncu that profiled no kernel. {}", input.name(),
                  cause.empty()
                      ? "The program launched none, or did so in a child process, which needs --target-processes all"
                      : "It said: " + printable(trim(cause.substr(0, line_length(cause)))));
}

void read_profile(Table& table, const MeasurementSink& sink) {
  bool any = false;
  (is_ncu_header(table.header()) ? read_ncu : read_nvprof)(table, [&](Measurement kernel) {
    any = true;
    sink(std::move(kernel));
  });
  if (!any)
    throw bad_input("{}, line {}: no kernel's time or counters follow the header", table.name(), table.header().line);
}

}  // namespace

Conclusions read_results(TextInput& input, const MeasurementSink& sink, const ColumnChoices& choices) {
  if (trim(input.head()).empty()) throw bad_input("{} is empty", input.name());
  if (looks_like_json(input)) return read_json_results(input, sink);
  if (auto header = find_known_header(input, choices)) {
    Table table(input, std::move(*header));
    // Earlier versions exported command lines whole.
    const auto masking = [&](Measurement run) {
      run.workload = without_secrets(run.workload);
      run.detail = output_without_secrets(run.detail);
      sink(std::move(run));
    };
    is_profile_header(table.header()) ? read_profile(table, sink) : read_sweep(table, choices, masking);
    return {};
  }
  refuse_profile_without_table(input);
  if (const auto header = find_any_header(input))
    throw missing_column(input.name(), *header, "a sweep's time", "time_s");
  throw bad_input(
      "{}, line 1, column 1: no header that Wattune knows; a sweep has the columns device, workload, time_s, power_w "
      "and a knob such as core_mhz, and a profile comes from ncu or nvprof with --csv",
      input.name());
}

std::vector<Measurement> load_measurements(TextInput& input, const ColumnChoices& choices) {
  MeasurementList list;
  list.add_from(input, choices);
  return std::move(list.all);
}

std::vector<Measurement> load_measurements(const std::vector<std::string>& paths, const ColumnChoices& choices) {
  MeasurementList list;
  for (const std::string& path : paths) {
    TextInput input(path);
    list.add_from(input, choices);
  }
  return std::move(list.all);
}

}  // namespace wattune
