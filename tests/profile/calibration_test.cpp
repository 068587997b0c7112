#include "profile/calibration.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "profile/simulated_sensor.hpp"

namespace wattune::simulated_sensor {
namespace {

Timeline pulsed_at(double load_w) {
  Timeline timeline;
  for (const Pulse& pulse : calibration_pulses(30, 1)) {
    timeline.add({pulse.rest_s, kIdleW});
    timeline.runs.push_back({timeline.now_s(), timeline.now_s() + pulse.load_s});
    timeline.add({pulse.load_s, load_w});
  }
  return timeline;
}

TEST(SensorCalibration, PulsesFillTheDuration) {
  EXPECT_NEAR(pulsed_at(300).now_s(), 29.7, 0.3);
  EXPECT_THROW(calibration_pulses(0, 1), Error);
}

TEST(SensorCalibration, MeasuresEverySensor) {
  for (Sensor sensor : kSensors) {
    SCOPED_TRACE(sensor.name);
    sensor.noise_w = 3, sensor.delay_s = 0.003;
    const SensorFit fit = fit_sensor(record(pulsed_at(300), sensor, 1));
    EXPECT_NEAR(fit.timing.period_s, sensor.timing.period_s, 0.01 * sensor.timing.period_s);
    EXPECT_NEAR(fit.timing.window_s, sensor.timing.window_s, 0.05 * sensor.timing.window_s);
    EXPECT_NEAR(fit.timing.lag_s, sensor.timing.lag_s, 0.05 * sensor.timing.lag_s);
    EXPECT_NEAR(fit.idle_w, kIdleW, 3);
    EXPECT_NEAR(fit.load_w, 300, 3);
    EXPECT_NEAR(fit.misfit, 3.0 / 230, 0.005);
  }
}

TEST(SensorCalibration, RefusesReadingsThatIgnoreTheLoad) {
  Sensor sensor = kHopper;
  EXPECT_THROW(fit_sensor(record(pulsed_at(kIdleW), sensor, 1)), Error);
  sensor.noise_w = 0;
  EXPECT_THROW(fit_sensor(record(pulsed_at(kIdleW), sensor, 1)), Error);
}

}  // namespace
}  // namespace wattune::simulated_sensor
