#include "rerun/open_gpus.hpp"

#include <filesystem>

#include "base/json.hpp"
#include "base/log.hpp"
#include "control/recovery.hpp"
#include "store/store.hpp"

namespace wattune {

// A newer driver may offer another reading of the same board, with another window.
std::string sensor_key(const Gpu& gpu) { return gpu.uuid + (gpu.sensors.has_instant_power ? " instant" : " usage"); }

void apply_calibrations(std::vector<Gpu>& gpus) {
  try {
    if (gpus.empty() || !std::filesystem::exists(store_path())) return;
    for (const Document& document : Store().documents(Document::kSensor)) apply_calibration(gpus, document);
  } catch (const std::exception& error) {
    warn("no calibration is used: {}", error.what());
  }
}

void apply_calibration(std::vector<Gpu>& gpus, const Document& calibration) {
  for (Gpu& gpu : gpus) {
    if (calibration.key != sensor_key(gpu)) continue;
    gpu.sensors.timing = parse_json(calibration.record).get<SensorTiming>();
    gpu.sensors.calibrated = true;
  }
}

Selection open_gpus(const std::string& wanted) {
  recover_gpus_in_passing();
  Selection selection = select_gpus(wanted);
  apply_calibrations(selection.gpus);
  return selection;
}

}  // namespace wattune
