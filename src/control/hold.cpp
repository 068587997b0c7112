#include "control/hold.hpp"

#include <unistd.h>

#include "base/json.hpp"
#include "base/log.hpp"
#include "control/journal.hpp"
#include "control/limits.hpp"
#include "control/own_load.hpp"
#include "control/ownership.hpp"
#include "control/recovery.hpp"
#include "control/service_notice.hpp"
#include "device/knob_errors.hpp"
#include "os/container.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"

namespace wattune {
namespace {

using Launch = GuardianClient::Launch;

constexpr double kSurveyPollS = 0.02, kLongestRestS = 3, kLongestOwnLoadS = 15;
constexpr double kSurveyRunsS = 10;
constexpr int kFewestSurveyRuns = 2;
constexpr double kCheckInEveryS = 1;

}  // namespace

std::vector<std::string> knobs_in(const Setting& setting) {
  std::vector<std::string> knobs;
  for (const auto& [name, value] : setting) {
    if (is_knob(name)) knobs.push_back(name);
  }
  return knobs;
}

Setting knob_changes(const Setting& setting, const Setting& as_found) {
  Setting changes = setting;
  std::erase_if(changes, [&](const auto& entry) {
    return !is_knob(entry.first) || number_in(as_found, entry.first) == number_in(setting, entry.first);
  });
  return changes;
}

std::vector<std::string> clocks_to_tune(GpuHold& hold) {
  if (hold.status().knobs.at(kCoreMhz) != Availability::usual) return {};
  return {kCoreMhz};
}

RestClocks rest_clocks_of(const std::vector<Gpu>& gpus) {
  RestClocks clocks;
  for (const Gpu& gpu : gpus) {
    const GpuState state = gpu.device->state();
    const auto processes = gpu.device->processes().value_or(std::vector<GpuProcess>{});
    if (!state.is_resting() || !std::ranges::all_of(processes, &GpuProcess::graphics)) continue;
    if (state.core_mhz) clocks[gpu.uuid][kCoreMhz] = static_cast<double>(*state.core_mhz);
    if (state.mem_mhz) clocks[gpu.uuid][kMemMhz] = static_cast<double>(*state.mem_mhz);
  }
  return clocks;
}

GpuHold::GpuHold(const Selection& selection, HoldOptions options)
    : gpus_(selection.required().gpus),
      options_(std::move(options)),
      may_leave_out_(!selection.was_named()),
      taken_s_(monotonic_s()) {
  refuse_if_read_only();
  clock_delay_s_ = common_knobs(gpus_).clock_delay_s;
  for (const Gpu& gpu : gpus_) {
    if (gpu.device->knobs().runs_below_its_ceiling) running_below_ceiling_.insert(gpu.uuid);
  }
  if (!options_.force) {
    for (const Gpu& gpu : selection.gpus) {
      if (const auto feature = gpu.device->partitioning()) {
        leave_out(gpu.uuid, fmt::format("{} is split by {}, and a setting would slow every instance; --force goes on",
                                        gpu.label(), *feature));
      }
    }
    for (const auto& [uuid, cause] : find_rivals(gpus_, options_.running_job, real_clock()))
      leave_out(uuid, cause + ". Choose another with --gpu, or add --force");
  }
  options_.earlier_rest.merge(rest_clocks_of(gpus_));
  const auto service = options_.lease_s && !options_.is_for_service ? service_on(gpus_) : std::nullopt;
  options_.may_prompt = options_.may_prompt && !service;
  try {
    take_with_permission();
  } catch (const Error& error) {
    // A kept guardian would otherwise go on holding whichever GPUs it had been given.
    release_or_warn();
    const bool is_denied = dynamic_cast<const NotPermitted*>(&error) != nullptr;
    if (service && (is_denied || dynamic_cast<const GpuHeld*>(&error) != nullptr)) throw ServiceTunes(*service);
    if (!options_.may_ask_slurm || !is_denied) throw;
    slurm_.emplace(gpus_);
  }
}

GpuHold::~GpuHold() { release_or_warn(); }

void GpuHold::leave_out(const std::string& uuid, const std::string& cause) {
  if (!may_leave_out_ || gpus_.size() == 1) throw GpuBusy(cause);
  left_out_[uuid] = cause;
  std::erase_if(gpus_, [&](const Gpu& gpu) { return gpu.uuid == uuid; });
}

void GpuHold::take_with_permission() {
  try {
    take(Launch::direct);
  } catch (const NotPermitted& error) {
    if (guardian_ && guardian_->is_root()) {
      throw NotPermitted(fmt::format(
          "{}, even as root. A container needs --cap-add SYS_ADMIN; on a virtual GPU only the host has permission",
          error.what()));
    }
    release();
    take(options_.may_prompt ? Launch::sudo : Launch::sudo_without_prompt);
  }
}

void GpuHold::take(Launch how) {
  std::shared_ptr<GuardianClient>* const kept = options_.kept_guardian;
  const bool has_kept = kept != nullptr && *kept && (*kept)->alive();
  guardian_ = has_kept ? *kept : std::make_shared<GuardianClient>(GuardianClient::start(how));
  const bool through_sudo = guardian_->is_root() && geteuid() != 0;
  journal_lasts_ = through_sudo ? outlasts_container(kSystemStateFolder)
                                : environment("WATTUNE_STATE_DIR") || outlasts_container(state_folder());
  for (const Gpu& gpu : std::vector(gpus_)) {
    try {
      const HoldStatus status = guardian_->request({{"op", "hold"},
                                                    {"uuid", gpu.uuid},
                                                    {"found", options_.found},
                                                    {"rest", options_.earlier_rest[gpu.uuid]},
                                                    {"lease_s", options_.lease_s}});
      for (const std::string& notice : status.notices) warn("{}", notice);
    } catch (const GpuBusy& busy) {
      if (!may_leave_out_ || gpus_.size() == 1) throw GpuHeld(busy.what());
      leave_out(gpu.uuid, busy.what());
    }
  }
  // Permission belongs to the process, so one GPU tells for all.
  ask("test_permission", gpus_.front(), nullptr, {});
  if (kept != nullptr) *kept = guardian_;
}

HoldStatus GpuHold::ask(const char* op, const Gpu& gpu, const char* field, const Json& value) {
  if (!guardian_) throw device_error("the guardian has died");
  Json request{{"op", op}, {"uuid", gpu.uuid}};
  if (field != nullptr) request[field] = value;
  HoldStatus status = guardian_->request(request);
  has_found_lock_ = has_found_lock_ || !status.locks.empty();
  clock_delay_s_ = std::max(clock_delay_s_, status.clock_delay_s);
  for (const std::string& notice : status.notices) note("{}", notice);
  // What was found has changed, and with it the way back.
  if (!status.notices.empty() && op != std::string_view("release")) say_how_to_undo({});
  return status;
}

HoldStatus GpuHold::ask_all(const char* op, const char* field, const Json& value) {
  std::optional<HoldStatus> common;
  for (const Gpu& gpu : gpus_) {
    const HoldStatus own = ask(op, gpu, field, value);
    if (!common) common = own;
    if (own.survey_needs != SurveyNeed::nothing && common->survey_needs != SurveyNeed::rest)
      common->survey_needs = own.survey_needs;
    lower_ceiling(common->locks, own.locks);
    lower_ceiling(common->ceiling, own.ceiling);
    for (auto& [knob, availability] : common->knobs) availability = std::min(availability, own.knobs.at(knob));
  }
  common.value().clock_delay_s = clock_delay_s_;
  return *common;
}

HoldStatus GpuHold::status() { return slurm_ ? slurm_->status(options_.found) : ask_all("status", nullptr, {}); }

// The container's log outlasts it, so the way back is written there before the first change.
void GpuHold::say_how_to_undo(const std::vector<std::string>& knobs) {
  knobs_used_.insert(knobs.begin(), knobs.end());
  if (journal_lasts_ || !guardian_) return;
  std::string commands;
  for (const Gpu& gpu : gpus_) {
    const Json reply = guardian_->request({{"op", "undo_commands"}, {"uuid", gpu.uuid}, {"knobs", knobs_used_}});
    for (const Json& command : reply.at("commands")) {
      if (undo_commands_said_.insert(command).second) commands += "\n  " + command.get<std::string>();
    }
  }
  if (commands.empty()) return;
  warn(
      "nothing in this container outlasts it, so if it is killed outright, the GPU stays changed. Mount the host's {0} "
      "(-v {0}:{0}) to have the next Wattune put it back. By hand, this does it:{1}",
      kSystemStateFolder, commands);
}

void GpuHold::refuse_if_shared() const {
  if (options_.force) return;
  const auto rivals = find_rivals(gpus_, options_.running_job, real_clock(), true);
  if (!rivals.empty()) throw GpuBusy(rivals.begin()->second + ". Choose another with --gpu, or add --force");
}

void GpuHold::keep_only(const std::vector<Gpu>& gpus) {
  for (const Gpu& gpu : gpus) {
    if (left_out_.contains(gpu.uuid)) throw GpuBusy(left_out_.at(gpu.uuid));
  }
  for (const Gpu& gpu : gpus_) {
    if (guardian_ && std::ranges::count(gpus, gpu.uuid, &Gpu::uuid) == 0) ask("release", gpu, nullptr, {});
  }
  gpus_ = gpus;
}

void GpuHold::begin_survey(const std::vector<std::string>& knobs) {
  if (slurm_) return;
  say_how_to_undo(knobs);
  ask_all("survey", "knobs", knobs);
}

bool GpuHold::survey_with_own_load(const std::vector<std::string>& knobs) {
  begin_survey(knobs);
  const auto wait_while = [](double longest_s, const auto& is_open) {
    for (const double end_s = monotonic_s() + longest_s; is_open() && monotonic_s() < end_s; sleep_for_s(kSurveyPollS))
      throw_if_interrupted();
  };
  wait_while(kLongestRestS, [&] { return status().survey_needs == SurveyNeed::rest; });
  if (status().survey_needs == SurveyNeed::nothing) return true;

  std::map<const Gpu*, OwnLoad> loads;
  const auto is_open = [&](const Gpu& gpu) {
    return ask("status", gpu, nullptr, {}).survey_needs != SurveyNeed::nothing;
  };
  for (const Gpu& gpu : gpus_) {
    if (is_open(gpu)) loads.emplace(&gpu, gpu);
  }
  wait_while(kLongestOwnLoadS, [&] {
    std::erase_if(loads, [&](const auto& load) { return load.second.has_failed() || !is_open(*load.first); });
    return !loads.empty();
  });
  loads.clear();
  // Our load must not show in the job's energy, and a lock that was found has to be back in force.
  sleep_for_s(std::max(sensor_memory_s(gpus_), has_found_lock_ ? clock_delay_s_ : 0));
  return status().survey_needs == SurveyNeed::nothing;
}

void GpuHold::survey(const std::vector<std::string>& knobs, const std::function<void()>& run_job) {
  // A lock that was written just before we came has to arrive first, or the card would pass for a free one.
  if (!knobs.empty()) sleep_for_s(std::max(0.0, taken_s_ + kSlowestKnownArrivalS - monotonic_s()));
  if (survey_with_own_load(knobs)) return;
  note("Running the job unmeasured, to see under its load whether a clock is locked.");
  const double end_s = monotonic_s() + kSurveyRunsS;
  for (int runs = 0; runs < kFewestSurveyRuns || monotonic_s() < end_s; ++runs) {
    run_job();
    throw_if_interrupted();
    if (status().survey_needs == SurveyNeed::nothing) return;
  }
  throw device_error(
      "the job did not load every GPU for long enough to show whether an administrator has locked its clock. Name the "
      "GPUs that it uses with --gpu, or add --found none if there is no lock");
}

void GpuHold::set(const Setting& setting) {
  for (const Gpu& gpu : gpus_) wanted_[gpu.uuid] = setting;
  if (slurm_) return slurm_->set(supported_setting(gpus_, setting, options_.found.value_or(Setting{})));
  const std::vector<std::string> knobs = knobs_in(setting);
  if (!std::ranges::includes(knobs_used_, knobs)) say_how_to_undo(knobs);
  ask_all("set", "setting", setting);
}

void GpuHold::set_each(const std::function<Setting(const Gpu&)>& setting_of) {
  const Setting first = setting_of(gpus_.front());
  if (std::ranges::all_of(gpus_, [&](const Gpu& gpu) { return setting_of(gpu) == first; }) &&
      first == supported_setting(gpus_, first))
    return set(first);
  if (slurm_) throw KnobUnsupported("Slurm sets one clock for all of a node's GPUs");
  say_how_to_undo({kCoreMhz});
  for (const Gpu& gpu : gpus_)
    ask("set", gpu, "setting", wanted_[gpu.uuid] = supported_setting({gpu}, setting_of(gpu)));
}

void GpuHold::reach(const Setting& setting) {
  const bool is_change = setting != wanted_[gpus_.front().uuid];
  set(setting);
  if (is_change) wait_for_clocks(gpus_, status().applied, clock_delay_s_, real_clock());
}

std::map<std::string, std::string> GpuHold::knobs_not_reached(const Measurement& run) {
  std::map<std::string, std::string> causes;
  const bool any_busy = std::ranges::any_of(run.gpus, [&](const GpuReading& gpu) { return kept_busy(run, gpu); });
  for (const GpuReading& reading : run.gpus) {
    const auto gpu = std::ranges::find(gpus_, reading.uuid, &Gpu::uuid);
    const bool is_ours = gpu != gpus_.end();
    const Setting& wanted = wanted_[(is_ours ? *gpu : gpus_.front()).uuid];
    if (wanted.empty()) continue;
    if (is_ours ? any_busy && !kept_busy(run, reading) : !reading.used_by_job) continue;
    const Setting applied = !is_ours ? Setting{} : slurm_ ? wanted : ask("status", *gpu, nullptr, {}).applied;
    for (const auto& [knob, value] : wanted) {
      if (!applied.contains(knob)) {
        causes.emplace(knob, is_ours ? knob + " was not in force to the end" : left_out_[reading.uuid]);
      } else if (applied.at(knob) != value) {
        causes.emplace(knob, fmt::format("{}={} is above the {} that someone else has set", knob, to_text(value),
                                         to_text(applied.at(knob))));
      }
    }
    causes.merge(slurm_ ? slurm_->clocks_not_set(reading)
                        : clocks_not_reached(wanted, reading, running_below_ceiling_.contains(reading.uuid)));
  }
  return causes;
}

void GpuHold::watch(const Job& job) {
  if (!guardian_ || !guardian_->alive()) return;
  try {
    guardian_->request({{"op", "watch"}, {"marker", job.marker}, {"pid", job.root.pid}, {"started", job.root.started}});
  } catch (const Error&) {
    check_in();
  }
}

void GpuHold::check_in() {
  if (!guardian_) return;
  if (!guardian_->alive()) {
    warn("the guardian has died, so the GPU is being put back");
    return release_or_warn();
  }
  if (monotonic_s() < next_check_in_s_) return;
  next_check_in_s_ = monotonic_s() + kCheckInEveryS;
  try {
    status();
  } catch (const Error& error) {
    warn("{}", error.what());
    release_or_warn();
  }
}

void GpuHold::release_or_warn() {
  try {
    release();
  } catch (const std::exception& error) {
    warn("{}", error.what());
  }
}

void GpuHold::release() {
  slurm_.reset();
  if (!guardian_) return;
  std::vector<std::string> failures;
  for (const Gpu& gpu : gpus_) {
    try {
      ask("release", gpu, nullptr, {});
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
  }
  const bool is_alive = std::exchange(guardian_, nullptr)->alive();
  // The next command of a script must see the card as it was found, and not what is left of our lock. That command's
  // own short wait is enough only for a quick card that was free. A card that rested while it was timed may be slower
  // than it seemed, and a lock is too much to stake on that.
  if (std::exchange(has_found_lock_, false)) {
    sleep_for_s(std::max(clock_delay_s_, kSlowestKnownArrivalS));
  } else if (clock_delay_s_ > kLockArrivalS) {
    sleep_for_s(clock_delay_s_);
  }
  if (failures.empty()) return;
  if (is_alive) throw device_error("{}\n`wattune restore` tries again.", join(failures, "\n"));
  // Its socket closes a moment before its locks do.
  for (int retry = 0; retry < 10 && !recover_gpus(false).held.empty(); ++retry) sleep_for_s(0.05);
}

}  // namespace wattune
