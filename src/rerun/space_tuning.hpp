#pragma once

#include <nlohmann/json_fwd.hpp>

#include "rerun/command_tuning.hpp"
#include "rerun/parameter_tuning.hpp"

namespace wattune {

struct SpaceJob {
  std::vector<Parameter> parameters;
  std::vector<std::string> constraints;
  Setting default_setting;  // empty for none; a knob that it lacks is at its highest
};

// Runs settings of the job's command or, where `kernel_tables` is not null, of that kernel, on this machine.
class LocalTrials {
 public:
  // `first` is any setting of the space. If it has knobs, the GPUs are held.
  LocalTrials(const LiveJob& job, const nlohmann::ordered_json& kernel_tables, const Setting& first);

  Runner& runner() const { return *runner_; }
  const std::string& device() const { return device_; }
  bool has_energy() const { return has_energy_; }
  // Throws if a knob's value lies above what the GPUs were found at.
  void refuse_above_ceiling(const std::vector<Parameter>& parameters) const;
  void release() const;

 private:
  GpuSetup setup_;
  std::unique_ptr<Runner> runner_;
  std::string device_;
  bool has_energy_ = false;
};

// `place` names where the trials run. Runs can be pooled only if the key is the same.
std::string space_key(const LiveJob& job, const SpaceJob& space, const nlohmann::ordered_json& kernel_tables,
                      const std::string& place);
ParameterJob parameter_job(const LiveJob& job, const SpaceJob& space, const nlohmann::ordered_json& kernel_tables,
                           const std::string& place);
// `tuned` are those of the job's GPUs that the result is for, if the trials ran on this machine.
void keep_best_parameters(Store& store, const LiveJob& job, TuningResult& result, const std::vector<Gpu>& tuned = {});

TuningResult tune_space_live(const LiveJob& job, SpaceJob space, const nlohmann::ordered_json& kernel_tables,
                             TuningPlan plan);

}  // namespace wattune
