#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/setting.hpp"
#include "base/work_signature.hpp"

namespace wattune {

enum class Status {
  ok,
  failed,
  crashed,
  timeout,
  no_time,
  cut_short,
  interrupted,
  device_lost,
  wrong_result,
  compile_error,
  impossible_time
};
inline constexpr Names<Status, 11> kStatusNames{
    "a status",
    {"ok", "failed", "crashed", "timeout", "no_time", "cut_short", "interrupted", "device_lost", "wrong_result",
     "compile_error", "impossible_time"}};

enum class Origin { measured, recorded, simulated };
inline constexpr Names<Origin, 3> kOriginNames{"an origin", {"measured", "recorded", "simulated"}};

using Counters = std::map<std::string, double, std::less<>>;

// What one GPU did during a measurement.
struct GpuReading {
  std::string uuid;
  std::string name;
  std::optional<double> energy_j;
  std::optional<double> energy_error_j;
  std::optional<double> counter_energy_j;
  std::optional<double> integrated_energy_j;
  std::string energy_note;  // why the energy is unknown or doubtful
  // Clocks are those reached while the GPU was busy.
  std::optional<double> core_mhz;
  std::optional<double> peak_core_mhz;
  std::optional<double> mem_mhz;
  std::optional<double> temperature_c;
  std::optional<double> busy_fraction;
  // From its first work to its last, which leaves out the job's start-up.
  std::optional<double> working_s;
  std::optional<double> working_energy_j;
  WorkSignature signature;
  std::vector<std::string> throttle_reasons;
  std::vector<std::string> other_processes;  // those that computed there and were not the job's
  bool used_by_job = false;                  // a process of the job was seen computing there
  Counters counters;                         // its utilisation and the activity of its units

  bool operator==(const GpuReading&) const = default;
};

// Counters that tell which output a command gave, and which source a kernel had.
inline constexpr const char* kOutputDigest = "output_crc32";
inline constexpr const char* kSourceDigest = "source_crc32";
// The size of the device, which tells apart chips that have the same name.
inline constexpr const char* kComputeUnits = "device_compute_units";

// On a cluster, the time and energy of the reference setting on the same board, with which this run is compared.
inline constexpr const char* kAnchorTime = "anchor_time_s";
inline constexpr const char* kAnchorEnergy = "anchor_energy_j";
// Marks a run during which the job, or the whole machine, was stopped.
inline constexpr const char* kSuspended = "suspended";
// Marks a cold first run, which is left out of every comparison.
inline constexpr const char* kWarmUp = "warm_up";

// One run of a workload on a device at a setting.
struct Measurement {
  std::string device;
  std::string workload;
  Setting setting;
  Status status = Status::ok;
  std::string detail;            // the cause of a failure
  std::optional<double> time_s;  // the job's own time where it reports one, else wall_s
  std::optional<double> wall_s;
  std::optional<double> energy_j;  // of all its GPUs, over wall_s
  std::optional<double> energy_error_j;
  std::optional<double> power_w;
  std::optional<double> cpu_energy_j;
  Counters counters;
  std::vector<GpuReading> gpus;
  Origin origin = Origin::measured;
  std::string machine;
  std::string driver;
  std::string taken_at;              // ISO 8601, UTC
  std::string vendor, architecture;  // of the device, where its name alone may not tell

  bool ok() const { return status == Status::ok; }
  bool operator==(const Measurement&) const = default;
};

// False for a run that says nothing about its setting, and is to be taken again.
inline bool is_a_result(const Measurement& run) {
  return run.status != Status::interrupted && run.status != Status::device_lost;
}

using MeasurementSink = std::function<void(Measurement)>;

// Works out the energy from the power, or the power from the energy, where a file gives only one.
void complete_energy(Measurement& measurement);

// Sets the energy, its error and the mean power from `gpus`; they are unknown if any GPU's energy is.
void total_gpu_energy(Measurement& measurement);

// Whether the run kept this GPU busy, and did not just open it.
bool kept_busy(const Measurement& run, const GpuReading& gpu);

// Sets each counter that `gpus` have to its mean over the busy ones, or over all if none was busy.
void average_gpu_counters(Measurement& measurement);

}  // namespace wattune
