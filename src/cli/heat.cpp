#include "base/json.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/shared_options.hpp"
#include "os/interrupt.hpp"

namespace wattune {

int heat_command(Arguments& arguments) {
  std::string gpu;
  HeatOptions options{.target_c = 68};
  add_gpu_option(arguments, gpu);
  arguments.option("--to", "DEGREES", "The temperature to reach (default: 68C)",
                   [&](const std::string& text) { options.target_c = parse_temperature_c(text); });
  arguments.duration("--max-time", options.limit_s, "Stop after this long (default: 5min)");
  options.command = arguments.parse_with_command(false);

  catch_interrupts();
  const HeatResult result = Heater(open_gpus(gpu), options).heat();
  if (arguments.json()) {
    print_json({{"end", kHeatEndNames.of(result.end)},
                {"start_temperature_c", result.start_c},
                {"temperature_c", result.end_c},
                {"time_s", result.seconds}});
  } else {
    print(heat_text(result) + "\n");
  }
  return result.end == HeatEnd::reached || result.end == HeatEnd::levelled_off ? 0
                                                                               : static_cast<int>(Fault::work_failed);
}

}  // namespace wattune
