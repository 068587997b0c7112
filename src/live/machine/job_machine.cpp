#include "live/machine/job_machine.hpp"

#include <cmath>

#include "base/log.hpp"
#include "control/limits.hpp"
#include "device/knob_errors.hpp"
#include "device/selection.hpp"

namespace wattune {
namespace {

// A job's ranks take up their GPUs at about the same time.
constexpr double kWaitForMoreGpusS = 0.3;
constexpr double kAskGuardianEveryS = 0.2, kReadTrafficEveryS = 0.25;
// After trouble, the GPUs are tried again after this long. The wait doubles while the trouble keeps coming back.
constexpr double kFirstRetryS = 5, kLongestRetryS = 600;

}  // namespace

JobMachine::JobMachine(Subject subject, HoldOptions options, std::unique_ptr<GpuHold> hold_ahead)
    : job_gpus_(std::move(subject)), options_(std::move(options)), hold_(std::move(hold_ahead)) {
  options_.lease_s = kLeaseS;
  if (options_.force) job_gpus_.share_gpus();
}

bool JobMachine::look(double now_s, const std::vector<GpuUse>& uses, bool wants_hold) {
  // The lease may have run out, and the setting with it.
  if (now_s > std::exchange(now_s_, now_s) + kLeaseS / 2) applied_.reset();
  const bool has_grown = job_gpus_.look(uses);
  read(now_s, uses);
  const std::string rival = options_.force ? "" : job_gpus_.rival();
  is_shared_ = !rival.empty();
  if (has_given_up_) return has_grown;
  if (has_grown && stage_ != Stage::unheld) let_go();
  if (has_grown) next_try_s_ = std::max(next_try_s_, now_s + kWaitForMoreGpusS);
  if (is_shared_) {
    pause({Hindrance::shared, rival});
  } else if (!wants_hold) {
    let_go();
  } else {
    guarded([&] {
      if (stage_ == Stage::unheld && !signals_.empty() && now_s >= next_try_s_) take_hold();
      if (hold_ && now_s >= next_question_s_) attend_hold(now_s);
    });
  }
  return has_grown;
}

void JobMachine::read(double now_s, const std::vector<GpuUse>& uses) {
  const std::vector<Gpu>& gpus = job_gpus_.gpus();
  signals_.resize(gpus.size());
  traffic_.resize(gpus.size());
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const GpuUse& use =
        *std::ranges::find(uses, gpus[i].uuid, [](const GpuUse& one) -> const std::string& { return one.gpu.uuid; });
    signals_[i] = {use.glance.state, use.glance.power_w, signals_[i].dram_activity, use.glance.drawn_j, use.ration};
    auto& [watch, due_s] = traffic_[i];
    if (now_s < due_s || has_given_up_) continue;
    const Counters units = watch ? watch->so_far() : Counters{};
    const auto dram = units.find("dram_active");
    signals_[i].dram_activity = dram == units.end() ? std::nullopt : std::optional(dram->second);
    watch = gpus[i].device->watch_units();
    due_s = watch ? now_s + kReadTrafficEveryS : INFINITY;
  }
}

Card JobMachine::card(double lowest_share) const {
  const std::vector<Gpu>& gpus = job_gpus_.gpus();
  std::vector<unsigned> clocks = common_knobs(gpus).clocks(kCoreMhz);
  // A card that lists no clocks may run lighter work well above what it shows now.
  if (clocks.empty()) clocks = {signals_.front().state.core_mhz.value_or(1000) * 3 / 2};
  Card card{Ladder(clocks, lowest_share)};
  for (const Gpu& gpu : gpus) {
    const SensorTiming timing = gpu.sensors.has_counter ? gpu.sensors.plain_timing() : gpu.sensors.timing;
    card.power_lag_s = std::max(card.power_lag_s, timing.memory_s());
    card.lag_s = std::max({card.lag_s, card.power_lag_s, gpu.sensors.utilization_lag_s});
  }
  return card;
}

void JobMachine::take_hold() {
  const std::vector<Gpu>& gpus = job_gpus_.gpus();
  const auto is_held = [&](const Gpu& gpu) { return std::ranges::count(hold_->gpus(), gpu.uuid, &Gpu::uuid) > 0; };
  if (hold_ && hold_->is_intact() && std::ranges::all_of(gpus, is_held)) {
    hold_->keep_only(gpus);
  } else {
    hold_.reset();
    HoldOptions options = options_;
    options.running_job = job_gpus_.subject().job;
    options.force = options.force || job_gpus_.subject().owns_all || job_gpus_.has_daemons();
    hold_ = std::make_unique<GpuHold>(Selection{gpus, variables_for(gpus.front())}, options);
  }
  // The job's own load shows any lock on the clock.
  hold_->begin_survey(clocks_to_tune(*hold_));
  runs_below_its_ceiling_ = common_knobs(gpus).runs_below_its_ceiling;
  if (is_held_by_another()) why_untuned_.kind = Hindrance::shared;
  stage_ = Stage::surveying;
}

void JobMachine::attend_hold(double now_s) {
  next_question_s_ = now_s + kAskGuardianEveryS;
  hold_->check_in();
  if (!hold_->is_intact()) throw device_error("the guardian has given the GPU up");
  for (const GpuSignals& gpu : signals_) {
    const auto claimed = number_in(hold_->claimed_locks(), kCoreMhz);
    if (claimed && gpu.state.core_mhz > *claimed + kClockToleranceMhz)
      throw bad_input("the GPU runs at {} MHz, so it is not locked at {} as --found says", *gpu.state.core_mhz,
                      *claimed);
  }
  if (stage_ != Stage::surveying) return;
  const HoldStatus status = hold_->status();
  if (status.survey_needs != SurveyNeed::nothing) return;
  if (status.knobs.at(kCoreMhz) != Availability::usual && !power_limit_) {
    const std::string label = hold_->gpus().front().label();
    if (status.knobs.at(kPowerLimitW) == Availability::usual) power_limit_ = common_knobs(hold_->gpus()).power_limit;
    if (!power_limit_) throw KnobUnsupported(label + " has no clock or power limit that can be lowered");
    if (const auto& ration = signals_.front().ration) power_limit_->set_w = power_limit_->enforced_w = ration->found_w;
    note("The clocks of {} cannot be set, so its power limit is tuned.", label);
  }
  stage_ = Stage::ready;
  ready_at_s_ = now_s;
  if (std::exchange(why_untuned_, {}).kind != Hindrance::none) note("The GPU can be tuned again.");
}

Freedom JobMachine::freedom() const {
  if (stage_ != Stage::ready) return Freedom::none;
  // Each change through Slurm stalls the job, and uses up one of its steps.
  return hold_->is_through_slurm() ? Freedom::safe_step : Freedom::full;
}

std::optional<double> JobMachine::default_limit_w() const {
  return power_limit_ ? std::optional(std::min(power_limit_->enforced_w, power_limit_->set_w)) : std::nullopt;
}

Setting JobMachine::setting_for(Rung rung, std::optional<double> power_w, const Ladder& ladder) const {
  if (rung == kDefaultRung) return {};
  if (!power_limit_) return {{kCoreMhz, ladder.mhz(rung)}};
  const double watts = std::max(std::ceil(power_limit_->min_w), std::round(power_w.value_or(INFINITY)));
  return watts < default_limit_w() ? Setting{{kPowerLimitW, watts}} : Setting{};
}

void JobMachine::apply(const std::vector<Setting>& settings) {
  if (stage_ != Stage::ready || std::exchange(applied_, settings) == settings) return;
  const std::vector<Gpu>& gpus = job_gpus_.gpus();
  guarded([&] {
    try {
      hold_->set_each(
          [&](const Gpu& gpu) { return settings.at(std::ranges::find(gpus, gpu.uuid, &Gpu::uuid) - gpus.begin()); });
    } catch (const KnobUnsupported&) {
      // That a clock cannot be set may show only now, and the power limit may still serve.
      if (power_limit_ || hold_->status().knobs.at(kCoreMhz) == Availability::usual) throw;
      hold_->set({});
      applied_.reset();
      stage_ = Stage::surveying;
    }
  });
}

void JobMachine::guarded(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    const WhyUntuned why = why_untuned_after(error);
    const auto* ours = dynamic_cast<const Error*>(&error);
    const bool lasts = why.kind == Hindrance::no_permission || why.kind == Hindrance::no_control ||
                       dynamic_cast<const ServiceTunes*>(ours) != nullptr ||
                       (ours != nullptr && ours->fault() == Fault::bad_input);
    if (lasts) return give_up(why);
    if (stage_ == Stage::ready && now_s_ > ready_at_s_ + kLongestRetryS) failures_ = 0;
    // Someone else's use of the GPU is no failure, and may end at any time.
    if (why.kind == Hindrance::failure) ++failures_;
    next_try_s_ = now_s_ + std::min(kLongestRetryS, std::ldexp(kFirstRetryS, std::max(0, failures_ - 1)));
    pause(why);
  }
}

void JobMachine::let_go() {
  hold_.reset();
  applied_.reset();
  stage_ = Stage::unheld;
}

void JobMachine::pause(const WhyUntuned& why) {
  let_go();
  if (std::exchange(why_untuned_, why).kind != Hindrance::none) return;
  warn("{}. {} while that lasts.", why.text,
       is_held_by_another() ? "This one only measures" : "The GPU stays at its default");
}

void JobMachine::give_up(const WhyUntuned& why) {
  if (std::exchange(has_given_up_, true)) return;
  let_go();
  if (why.kind == Hindrance::none) return;
  why_untuned_ = why;
  if (is_held_by_another()) return warn("{}. This run only measures.", why.text);
  warn("{}\nThe job runs on, and this Wattune only measures it.", why.text);
}

}  // namespace wattune
