#include "base/json.hpp"
#include "base/log.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/shared_options.hpp"
#include "os/interrupt.hpp"
#include "profile/calibrating.hpp"
#include "profile/sensor_text.hpp"

namespace wattune {

int calibrate_command(Arguments& arguments) {
  std::string gpu;
  std::optional<double> duration_s = 30;
  add_gpu_option(arguments, gpu);
  arguments.duration("--duration", duration_s, "How long to load each GPU (default: 30s)");
  arguments.parse();
  if (duration_s > 3600) throw bad_input("--duration: the limit is one hour");

  const Selection selection = open_gpus(gpu).required();
  catch_interrupts();
  Json devices = Json::array();
  for (const Gpu& board : selection.gpus) {
    note("Pulsing {} for {}. No setting is changed.", board.label(), duration_text(duration_s));
    const SensorFit fit = calibrate_sensor(board, duration_s.value());
    devices.push_back({{"uuid", board.uuid},
                       {"name", board.name},
                       {"sensor", fit.timing},
                       {"idle_power_w", fit.idle_w},
                       {"load_power_w", fit.load_w},
                       {"misfit", fit.misfit}});
    if (arguments.json()) continue;
    print(fmt::format(
        "{} updates its power {}.\nThat explains its readings to within {} of the step from {} to {}, and is stored.\n",
        printable(board.label()), timing_text(fit.timing), percent_text(fit.misfit), power_text(fit.idle_w),
        power_text(fit.load_w)));
  }
  if (arguments.json()) print_json({{"devices", devices}});
  return 0;
}

}  // namespace wattune
