#include "control/held_gpu.hpp"

#include <algorithm>
#include <cmath>

#include "control/limits.hpp"
#include "device/knob_errors.hpp"

namespace wattune {
namespace {

constexpr double kSurveyTickS = 0.02, kWaitForLoadTickS = 0.05, kWatchTickS = 0.25;

std::string lock_text(const std::string& knob, const ControlValue& lock) {
  return lock[0] == lock[1] ? fmt::format("at {}={}", knob, lock[1])
                            : fmt::format("to {} of at most {}", knob, lock[1]);
}

}  // namespace

HeldGpu::HeldGpu(Gpu gpu, Journal& journal, Clock& clock, const JournalEntry& blank, LockClaims claims)
    : gpu_(std::move(gpu)),
      clock_(clock),
      controls_(gpu_.device->controls()),
      changes_(*controls_, journal, clock, blank, gpu_.label()),
      claims_(std::move(claims)),
      knobs_(gpu_.device->knobs()),
      recovered_(changes_.recover()),
      held_since_s_(clock.now_s()) {
  // The clocks seen so far were set by the dead guardian, and what was just put back takes a moment to show.
  if (recovered_) {
    claims_.rest.clear();
    clock_.sleep_for_s(kLockArrivalS + changes_.clock_delay_s());
  }
  if (!claims_.found) return;
  claims_.found = supported_setting({gpu_}, *claims_.found);
  for (const auto& [knob, sample] : sample_clocks(false)) {
    const auto claimed = number_in(*claims_.found, knob);
    if (claimed && !recovered_ && sample.mhz > *claimed + kClockToleranceMhz) {
      throw bad_input("{} runs at {}={}, so it is not locked at {} as --found says", gpu_.label(), knob, sample.mhz,
                      *claimed);
    }
  }
}

std::map<std::string, ClockSample> HeldGpu::sample_clocks(bool with_processes) const {
  const GpuState state = gpu_.device->state();
  const auto processes = (with_processes ? gpu_.device->processes() : std::nullopt).value_or(std::vector<GpuProcess>{});
  // A desktop's own drawing moves the clock up and down, and so tells nothing.
  const bool desktop_alone =
      !processes.empty() && std::ranges::all_of(processes, &GpuProcess::graphics) && state.utilization < 0.9;
  // A lock that was set a moment before we came would not show yet, and the clock would pass for that of a free card.
  const bool is_too_early = clock_.now_s() < held_since_s_ + kLockArrivalS;
  const auto boost_reasons = std::ranges::count(state.throttle_reasons, kReliabilityReason);
  std::map<std::string, ClockSample> samples;
  for (const auto& [knob, mhz] : {std::pair{kCoreMhz, state.core_mhz}, {kMemMhz, state.mem_mhz}}) {
    if (!mhz) continue;
    const bool is_core = knob == std::string_view(kCoreMhz);
    samples[knob] = {.t_s = clock_.now_s(),
                     .mhz = *mhz,
                     .working = state.is_working() && !desktop_alone && !is_too_early,
                     .resting = state.is_resting(),
                     .throttled = is_core && std::ssize(state.throttle_reasons) > boost_reasons,
                     .in_use = !processes.empty() && !desktop_alone,
                     .at_boost_limit = is_core && boost_reasons > 0};
  }
  return samples;
}

void HeldGpu::survey(const std::vector<std::string>& knobs) {
  for (const std::string& knob : knobs) {
    const auto control = controls_->unreadable_lock(knob);
    if (!control || !locks_.try_emplace(knob, Lock{*control}).second) continue;
    claims_.found ? take_claim(knob, locks_[knob]) : begin_survey(knob, locks_[knob]);
  }
}

void HeldGpu::begin_survey(const std::string& knob, Lock& lock) {
  lock.ours_mhz = lock.found ? number_in(applied_, knob) : std::nullopt;
  lock.watch.was_set(std::nullopt, clock_.now_s());
  // The next lower memory clock may be an idle state, in which a job would crawl.
  lock.survey.emplace(knobs_.clocks(knob), knob == kCoreMhz);
  if (const auto mhz = claims_.rest.extract(knob))
    lock.survey->see({clock_.now_s(), static_cast<unsigned>(std::get<double>(mhz.mapped())), false, true});
  if (const auto samples = sample_clocks(true); samples.contains(knob)) lock.survey->see(samples.at(knob));
}

void HeldGpu::take_claim(const std::string& knob, Lock& lock) {
  lock.found.emplace();
  if (const auto claimed = number_in(claims_.found.value(), knob)) {
    const auto mhz = static_cast<unsigned>(*claimed);
    const bool rests_lower = number_in(claims_.rest, knob).value_or(mhz) < mhz - kClockToleranceMhz;
    lock.found = {rests_lower ? knobs_.clocks(knob).front() : mhz, mhz};
  }
  // The driver tells whether a lock works only when it is written.
  try {
    controls_->write(lock.control, *lock.found);
  } catch (const KnobUnsupported&) {
    lock.found.emplace();
  }
}

std::string HeldGpu::doubt_about(const Lock& lock) const {
  return fmt::format(
      "The search for a clock lock on {} was cut short. If it had one, that is gone, and `{}` sets it again.",
      gpu_.label(), controls_->command_for(lock.control, lock.survey.value().suspected_lock()));
}

void HeldGpu::follow_survey(const std::string& knob, Lock& lock, const ClockSample& sample) {
  LockSurvey& survey = lock.survey.value();
  survey.see(sample);
  if (const auto value = survey.next_write()) {
    if (survey.is_blind() && !lock.found) return leave_lock_alone(knob, lock);
    try {
      write_for_survey(knob, lock, *value);
    } catch (const KnobUnsupported&) {
      lock = {lock.control, ControlValue{}};
      changes_.doubt(lock.control, "");
      return apply();
    }
  }
  if (survey.is_done()) end_survey(knob, lock);
}

void HeldGpu::write_for_survey(const std::string& knob, Lock& lock, const ControlValue& value) {
  changes_.doubt(lock.control, doubt_about(lock));
  // A probe has to be undone like any other lock of ours.
  value.empty() ? controls_->write(lock.control, {})
                : changes_.write(lock.control, value, lock.found.value_or(ControlValue{}));
  lock.survey.value().was_written(clock_.now_s());
  if (knob == kCoreMhz) delay_.was_set(value.empty() ? std::nullopt : std::optional(value.at(1)), clock_.now_s());
}

void HeldGpu::leave_lock_alone(const std::string& knob, Lock& lock) {
  controls_->avoid(lock.control);
  const bool has_other_way = controls_->availability(knob) != Availability::none;
  changes_.notice(fmt::format(
      "Power or heat holds {} at {} MHz or less, where an administrator's clock lock could not be seen. Wattune {}. "
      "If there is no lock, `--found none` says so.",
      gpu_.label(), lock.survey.value().suspected_lock()[1],
      has_other_way ? "sets the clock in another way" : "leaves that clock alone"));
  if (!has_other_way) wanted_.erase(knob), caps_.erase(knob);
  lock = {};
  apply();
}

void HeldGpu::end_survey(const std::string& knob, Lock& lock) {
  const LockSurvey& survey = lock.survey.value();
  const bool has_probed = survey.has_probed();
  // A second survey looks under our own lock, and may find only that.
  if (!survey.lock().empty() && !(lock.ours_mhz && survey.lock()[1] + kClockToleranceMhz >= *lock.ours_mhz)) {
    lock.found = survey.lock();
    changes_.notice(fmt::format("{} is locked {}. Wattune stays below that, and puts the lock back afterwards.",
                                gpu_.label(), lock_text(knob, *lock.found)));
  } else if (lock.found) {
    lock.survey.reset();
  } else {
    lock.found.emplace();
  }
  // The survey made a change like any other, which `apply` now undoes or replaces.
  applied_.erase(knob);
  changes_.revise(lock.control, lock.found->empty() && !has_probed ? std::nullopt : lock.found);
  apply();
}

void HeldGpu::watch_own_lock(const std::string& knob, Lock& lock, const ClockSample& sample) {
  const auto ceiling_mhz = static_cast<unsigned>(number_in(applied_, knob).value_or(0));
  const LockWatch::Finding finding = lock.watch.see(sample);
  if (lock.survey && lock.watch.is_settled() && lock.survey->see_without_floor(sample, ceiling_mhz))
    changes_.revise(lock.control, lock.found = lock.survey->lock());
  if (finding == LockWatch::Finding::lowered) return begin_survey(knob, lock);
  if (finding == LockWatch::Finding::ours) return;
  changes_.notice(fmt::format("Someone else has set {} to {}={}. Wattune keeps that.", gpu_.label(), knob, sample.mhz));
  changes_.revise(lock.control, std::nullopt);
  claims_ = {};
  wanted_.erase(knob);
  applied_.erase(knob);
  lock = {};
}

void HeldGpu::yield_to_others() {
  const Snapshot theirs = changes_.yield_to_others();
  std::erase_if(applied_, [&](const auto& entry) {
    const bool is_theirs = std::ranges::any_of(controls_->plan({entry}, {}),
                                               [&](const auto& write) { return theirs.contains(write.first); });
    if (is_theirs) wanted_.erase(entry.first);
    return is_theirs;
  });
}

double HeldGpu::tick() {
  yield_to_others();
  // Someone else may have raised the limit, or a write may have failed.
  if (caps_.contains(kPowerLimitW) && !applied_.contains(kPowerLimitW)) apply();
  const auto is_surveying = [&] {
    return std::ranges::any_of(locks_, [](const auto& entry) { return entry.second.is_surveying(); });
  };
  const bool is_watching = std::ranges::any_of(locks_, [](const auto& entry) { return entry.second.watch.is_on(); });
  const auto is_in_a_hurry = [&] { return is_surveying() || delay_.is_timing(clock_.now_s()); };
  if (!is_in_a_hurry() && !is_watching) return kWatchTickS;
  bool is_resting = true;
  for (const auto& [knob, sample] : sample_clocks(is_surveying())) {
    if (knob == kCoreMhz) {
      delay_.see(sample);
      changes_.note_clock_delay(delay_.longest_s());
    }
    const auto lock = locks_.find(knob);
    if (lock == locks_.end()) continue;
    is_resting = sample.resting && !(lock->second.survey && lock->second.survey->is_under_way());
    if (lock->second.is_surveying()) {
      follow_survey(knob, lock->second, sample);
    } else if (lock->second.watch.is_on()) {
      watch_own_lock(knob, lock->second, sample);
    }
    if (lock->second.control.empty()) locks_.erase(lock);
  }
  return !is_in_a_hurry() ? kWatchTickS : is_resting ? kWaitForLoadTickS : kSurveyTickS;
}

Setting HeldGpu::settable(const Setting& setting) const {
  Setting supported = supported_setting({gpu_}, setting);
  for (const auto& [knob, value] : supported) {
    if (controls_->availability(knob) == Availability::none)
      throw KnobUnsupported(fmt::format("{} cannot be set on {}", knob, gpu_.label()));
  }
  return supported;
}

void HeldGpu::set(const Setting& wanted) {
  Setting supported = settable(wanted);
  yield_to_others();
  wanted_ = std::move(supported);
  std::vector<std::string> knobs;
  for (const Setting* setting : {&wanted_, &caps_}) {
    for (const auto& [knob, value] : *setting) knobs.push_back(knob);
  }
  survey(knobs);
  apply();
}

void HeldGpu::cap(const Setting& caps) {
  caps_ = settable(caps);
  set(wanted_);
}

void HeldGpu::forget_locks(LockClaims claims) {
  const auto is_in_use = [&](const auto& entry) {
    return caps_.contains(entry.first) || (entry.second.survey && entry.second.survey->is_under_way());
  };
  if (std::ranges::any_of(locks_, is_in_use)) return;
  locks_.clear();
  controls_->stop_avoiding();
  claims_.rest = std::move(claims.rest);
}

void HeldGpu::apply() {
  try {
    write_plan();
  } catch (const KnobUnsupported&) {
    // The vendor may have another control for that knob.
    write_plan();
  }
}

void HeldGpu::write_plan() {
  const Setting limits = ceiling();
  Setting to_write, reached;
  std::set<std::string> kept;
  for (const auto& [knob, lock] : locks_) {
    if (lock.is_surveying()) kept.insert(lock.control);
  }
  Setting wanted = wanted_;
  lower_ceiling(wanted, caps_);
  for (const auto& [knob, value] : wanted) {
    if (locks_.contains(knob) && locks_.at(knob).is_surveying()) continue;
    const bool is_capped = limits.contains(knob) && value >= limits.at(knob);
    reached[knob] = is_capped ? limits.at(knob) : value;
    if (!is_capped) to_write[knob] = value;
  }
  const Snapshot writes = controls_->plan(to_write, limits), found = as_found();
  for (const auto& [control, value] : writes) kept.insert(control);
  const Setting before = std::exchange(applied_, {});
  changes_.undo_all_but(kept);
  for (const auto& [control, value] : writes)
    changes_.write(control, value, found.contains(control) ? found.at(control) : ControlValue{});
  applied_ = reached;
  for (auto& [knob, lock] : locks_) {
    const bool is_ours = to_write.contains(knob) && writes.contains(lock.control);
    lock.watch.was_set(is_ours ? std::optional(writes.at(lock.control).at(1)) : std::nullopt, clock_.now_s());
  }
  if (const auto mhz = number_in(reached, kCoreMhz); mhz != number_in(before, kCoreMhz))
    delay_.was_set(mhz ? std::optional(static_cast<unsigned>(*mhz)) : std::nullopt, clock_.now_s());
}

Snapshot HeldGpu::as_found() const {
  Snapshot found = changes_.found();
  for (const auto& [knob, lock] : locks_) {
    if (lock.found) found.emplace(lock.control, *lock.found);
  }
  found.merge(controls_->snapshot());
  return found;
}

Setting HeldGpu::ceiling() const {
  Setting limits = claims_.found.value_or(Setting{});
  for (const auto& [control, value] : as_found()) lower_ceiling(limits, controls_->limits_in(control, value));
  return limits;
}

void HeldGpu::restore() {
  wanted_.clear();
  caps_.clear();
  // The job may still be running, so an experiment that has removed a lock gets time to finish.
  const auto is_under_way = [](const auto& entry) {
    return entry.second.survey && entry.second.survey->is_under_way();
  };
  try {
    for (const double end_s = clock_.now_s() + kLongestArrivalS;
         std::ranges::any_of(locks_, is_under_way) && clock_.now_s() < end_s;) {
      clock_.sleep_for_s(kSurveyTickS);
      tick();
    }
  } catch (const Error&) {  // the undo below meets the same trouble, and reports it
  }
  const auto locks = std::exchange(locks_, {});
  applied_.clear();
  changes_.undo_all_but({});
  for (const auto& entry : locks) {
    if (is_under_way(entry) && !entry.second.found) changes_.notice(doubt_about(entry.second));
    changes_.doubt(entry.second.control, "");
  }
}

HoldStatus HeldGpu::take_status() {
  yield_to_others();
  HoldStatus status{.applied = applied_, .ceiling = ceiling(), .notices = changes_.take_notices()};
  status.clock_delay_s = changes_.clock_delay_s();
  for (const auto& [knob, lock] : locks_) {
    if (lock.found) status.locks.merge(controls_->limits_in(lock.control, *lock.found));
    // Rest comes first, since a load would spoil it.
    if (lock.is_surveying() && status.survey_needs != SurveyNeed::rest) status.survey_needs = lock.survey->needs();
  }
  for (const char* knob : kKnobs) status.knobs[knob] = controls_->availability(knob);
  return status;
}

std::vector<std::string> HeldGpu::undo_commands(const std::vector<std::string>& knobs) const {
  Setting example;
  for (const std::string& knob : knobs) {
    if (controls_->availability(knob) != Availability::none)
      example[knob] = knob == kPowerLimitW ? 1.0 : knobs_.clocks(knob).back();
  }
  const Snapshot found = as_found();
  std::vector<std::string> commands;
  for (const auto& [control, value] : controls_->plan(example, {}))
    commands.push_back(controls_->command_for(control, found.contains(control) ? found.at(control) : ControlValue{}));
  return commands;
}

}  // namespace wattune
