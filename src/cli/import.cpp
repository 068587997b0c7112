#include "base/json.hpp"
#include "base/log.hpp"
#include "cli/column_option.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "results/results_file.hpp"
#include "store/store.hpp"

namespace wattune {

int import_command(Arguments& arguments) {
  std::string device, workload;
  arguments.text("--device", "NAME", device, "The device to store rows under, if the file names none");
  arguments.text("--workload", "NAME", workload, "The workload to store rows under, if the file names none");
  ColumnChoices columns;
  add_column_option(arguments, columns);
  const Words paths = arguments.parse_with_operands("a file", 1);

  Store store;
  ImportCount total;
  std::size_t bests = 0;
  const auto import_file = [&](const std::string& path, const MeasurementSink& add) {
    bool unnamed = false;
    const auto name_and_add = [&](Measurement measurement) {
      if (measurement.device.empty()) measurement.device = device;
      if (measurement.workload.empty()) measurement.workload = workload;
      unnamed = unnamed || measurement.device.empty() || measurement.workload.empty();
      add(std::move(measurement));
    };
    TextInput input(path);
    const Conclusions conclusions = read_results(input, name_and_add, columns);
    for (const Best& best : conclusions.bests) store.save_best(best);
    for (const Document& document : conclusions.documents) store.save(document);
    bests += conclusions.bests.size();
    if (unnamed) warn("{} names no device or no workload; --device and --workload keep such files apart", path);
  };
  store.atomically([&] {
    for (const std::string& path : paths) {
      const ImportCount count = store.import([&](const MeasurementSink& add) { import_file(path, add); });
      total.added += count.added;
      total.already_there += count.already_there;
    }
  });
  if (arguments.json()) {
    print_json({{"imported", total.added}, {"already_stored", total.already_there}, {"bests", bests}});
  } else {
    print(
        fmt::format("Imported {}{}{}.\n", counted(total.added, "measurement"),
                    bests > 0 ? " and " + counted(bests, "best setting") : "",
                    total.already_there > 0 ? fmt::format("; {} more were already stored", total.already_there) : ""));
  }
  return 0;
}

}  // namespace wattune
