#include "profile/calibrating.hpp"

#include "base/json.hpp"
#include "control/ownership.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "rerun/open_gpus.hpp"

namespace wattune {
namespace {

// Lets the clocks rise to where they stay while a context is open.
constexpr double kRunInS = 0.5;

MarkedRun load_for(Load& load, double seconds, const Clock& clock) {
  MarkedRun run{clock.now_s()};
  do {
    throw_if_interrupted();
    load.start();
    load.wait();
    run.end_s = clock.now_s();
  } while (run.end_s < run.start_s + seconds);
  return run;
}

}  // namespace

SensorFit calibrate_sensor(const Gpu& gpu, double duration_s) {
  if (const auto rivals = find_rivals({gpu}, std::nullopt, real_clock()); !rivals.empty())
    throw device_error("{}, which would spoil the calibration", rivals.begin()->second);
  Store store;
  const auto load = gpu.device->make_load(Load::Kind::pulses);
  load_for(*load, kRunInS, real_clock());
  sleep_for_s(gpu.sensors.timing.memory_s());
  PowerRecorder recorder({gpu}, real_clock());
  recorder.poll_in_background();
  return calibrate_recorded(recorder, *load, duration_s, store);
}

SensorFit calibrate_recorded(PowerRecorder& recorder, Load& load, double duration_s, Store& store) {
  const Gpu& gpu = recorder.gpus().front();
  Clock& clock = recorder.clock();
  PowerRecording recording;
  for (const Pulse& pulse : calibration_pulses(duration_s, 0)) {
    clock.sleep_for_s(pulse.rest_s);
    recording.runs.push_back(load_for(load, pulse.load_s, clock));
  }
  clock.sleep_for_s(gpu.sensors.timing.memory_s());
  recording.samples = std::move(recorder.finish().front());
  const SensorFit fit = fit_sensor(recording);
  store.save({Document::kSensor, sensor_key(gpu), json_text(fit.timing)});
  return fit;
}

}  // namespace wattune
