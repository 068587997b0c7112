#include "cli/attended_run.hpp"
#include "cli/commands.hpp"
#include "cli/shared_options.hpp"

namespace wattune {

int measure_command(Arguments& arguments) {
  std::string gpu, name;
  RunOptions options;
  bool no_store = false;
  add_gpu_option(arguments, gpu);
  add_name_option(arguments, name);
  add_timing_options(arguments, options);
  arguments.flag("--no-store", no_store, "Do not keep the measurement");
  const Words command = arguments.parse_with_command();

  const auto store = no_store ? nullptr : std::make_unique<Store>();
  const Selection selection = open_gpus(gpu);
  Station station{.meter = std::make_unique<Meter>(selection.gpus), .variables = selection.variables};
  return attended_run(station, job_key(name, command), {}, options, store.get(), selection.why_none, arguments.json());
}

}  // namespace wattune
