#include "formats/results_file.hpp"

#include "formats/json_stream.hpp"
#include "formats/sweep_csv.hpp"

namespace wattune {
namespace {

// In values, so that it bounds the memory of wide and narrow files alike.
constexpr std::size_t kMostValuesInMemory = 6'000'000;
constexpr std::size_t kValuesPerRow = 8;

struct MeasurementList {
  std::vector<Measurement> all;
  std::size_t values = 0;

  void add_from(TextInput& input) {
    const std::size_t before = all.size();
    const auto keep = [&](Measurement measurement) {
      values += kValuesPerRow + measurement.setting.size() + measurement.counters.size();
      if (values > kMostValuesInMemory) {
        throw bad_input("{} passes the limit of {} values held at once; split it", input.name(), kMostValuesInMemory);
      }
      all.push_back(std::move(measurement));
    };
    read_results(input, keep, [](const Best&) {});
    if (all.size() == before) throw bad_input("{} has no rows", input.name());
  }
};

}  // namespace

void read_results(TextInput& input, const MeasurementSink& on_measurement, const BestSink& on_best) {
  if (trim(input.head()).empty()) throw bad_input("{} is empty", input.name());
  if (looks_like_json(input)) return read_archive(input, on_measurement, on_best);
  if (auto header = find_header(input, is_sweep_header)) {
    Table table(input, std::move(*header));
    return read_sweep(table, on_measurement);
  }
  throw bad_input(
      "{}, line 1, column 1: no header that Wattune knows; a sweep has the columns device, workload, time_s, power_w "
      "and a knob such as core_mhz",
      input.name());
}

std::vector<Measurement> load_measurements(TextInput& input) {
  MeasurementList list;
  list.add_from(input);
  return std::move(list.all);
}

std::vector<Measurement> load_measurements(const std::vector<std::string>& paths) {
  MeasurementList list;
  for (const std::string& path : paths) {
    TextInput input(path);
    list.add_from(input);
  }
  return std::move(list.all);
}

}  // namespace wattune
