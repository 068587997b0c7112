#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "control/clock_check.hpp"
#include "control/guardian_client.hpp"
#include "control/protocol.hpp"
#include "control/slurm_clocks.hpp"
#include "device/vendor.hpp"
#include "os/job.hpp"

namespace wattune {

// The clocks of the GPUs that are at rest with no job on them, by UUID. They tell a lock on one clock from a range.
using RestClocks = std::map<std::string, Setting>;
RestClocks rest_clocks_of(const std::vector<Gpu>& gpus);

struct HoldOptions {
  // The clock locks that the GPUs were found with, if the user knows; an empty setting says that there are none.
  std::optional<Setting> found;
  bool force = false;  // go on although another process computes there
  bool may_prompt = true;
  bool may_ask_slurm = false;      // for the clocks, where there is no permission
  std::optional<Job> running_job;  // whose processes are no rivals
  RestClocks earlier_rest;
  // Where holds come and go, they share one guardian through this, since root may not be had a second time.
  std::shared_ptr<GuardianClient>* kept_guardian = nullptr;
  // A setting lapses after this long without a `check_in`, so that a job is not left at a trial while we are stopped.
  std::optional<double> lease_s;
  bool is_for_service = false;  // any other live tuning gives way to the machine's service
};

// The sole right to change some GPUs, through a guardian. However this process ends, they are put back.
class GpuHold {
 public:
  // Throws, with nothing changed, if permission is missing or a GPU is someone else's. Where the user did not name the
  // GPUs, those that are someone else's are only left out, as long as one remains.
  GpuHold(const Selection& selection, HoldOptions options);
  GpuHold(const GpuHold&) = delete;
  GpuHold& operator=(const GpuHold&) = delete;
  ~GpuHold();

  // Lets go of the other GPUs. Throws if one of these was left out.
  void keep_only(const std::vector<Gpu>& gpus);

  // Has the guardian look for an administrator's locks on these knobs, under the next load that comes.
  void begin_survey(const std::vector<std::string>& knobs);
  // Supplies a short load of our own for that. False if the survey still needs the job's.
  bool survey_with_own_load(const std::vector<std::string>& knobs);
  // Falls back to running the job as found, and throws if that does not load the GPUs either.
  void survey(const std::vector<std::string>& knobs, const std::function<void()>& run_job);

  // Knobs that the setting does not name go back to what was found. While a survey is open, its clock is set later.
  void set(const Setting& setting);
  // The same with a setting for each GPU, whose clocks are lowered to ones that it supports.
  void set_each(const std::function<Setting(const Gpu&)>& setting_of);
  // Also waits until the clocks have arrived.
  void reach(const Setting& setting);

  // How long a new clock may take to arrive: what is usual for these GPUs, or the longest that the guardian had seen
  // when it last answered.
  double clock_delay_s() const { return clock_delay_s_; }

  // What holds for all the GPUs. It asks the guardian, and shows the user what that has to say.
  HoldStatus status();

  // The knobs that were not in force during this run, each with the cause.
  std::map<std::string, std::string> knobs_not_reached(const Measurement& run);

  // The guardian ends this job if we die. An empty job stops the watch.
  void watch(const Job& job);

  // In a container that nothing outlasts, logs the commands that would put these knobs back.
  void say_how_to_undo(const std::vector<std::string>& knobs);

  void refuse_if_shared() const;
  bool is_through_slurm() const { return slurm_.has_value(); }
  // False once the guardian has died.
  bool is_intact() const { return slurm_ || (guardian_ && guardian_->alive()); }

  // Call it now and then while a job runs. If the guardian has died, a new one restores the GPUs at once.
  void check_in();

  // Restores and lets go. Throws if a GPU could not be restored.
  void release();
  void release_or_warn();

  const std::vector<Gpu>& gpus() const { return gpus_; }
  Setting claimed_locks() const { return options_.found.value_or(Setting{}); }

 private:
  void take_with_permission();
  void take(GuardianClient::Launch how);
  void leave_out(const std::string& uuid, const std::string& cause);
  HoldStatus ask(const char* op, const Gpu& gpu, const char* field, const nlohmann::ordered_json& value);
  HoldStatus ask_all(const char* op, const char* field, const nlohmann::ordered_json& value);

  std::vector<Gpu> gpus_;
  HoldOptions options_;
  bool may_leave_out_;
  std::map<std::string, std::string> left_out_;  // the causes, by UUID
  double clock_delay_s_ = 0;
  std::set<std::string> running_below_ceiling_;  // by UUID
  double taken_s_ = 0;
  std::shared_ptr<GuardianClient> guardian_;
  std::optional<SlurmClocks> slurm_;
  std::map<std::string, Setting> wanted_;  // by UUID

  bool has_found_lock_ = false;
  bool journal_lasts_ = true;
  std::set<std::string> knobs_used_, undo_commands_said_;
  double next_check_in_s_ = 0;
};

// The knobs that have to be set to reach this setting from that.
Setting knob_changes(const Setting& setting, const Setting& as_found);

// The core clock if it can be set, and otherwise nothing. It is the only clock that is changed under a running job of
// others, since a memory clock takes long to change and has few steps.
std::vector<std::string> clocks_to_tune(GpuHold& hold);

// The names of a setting's knobs.
std::vector<std::string> knobs_in(const Setting& setting);

}  // namespace wattune
