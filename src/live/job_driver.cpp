#include "live/job_driver.hpp"

#include <cmath>

#include "base/log.hpp"
#include "meter/meter.hpp"

namespace wattune {
namespace {

// A window's noise is taken to shrink with the number of pieces of this length.
constexpr double kPieceS = 0.25;
// The span for the power ends this much before its window, so that the sensors have shown it by then.
constexpr double kSettleS = 0.2;
constexpr double kShortestPauseS = 0.25, kLeastPauseShare = 0.02;
// A window with less work than this is only the job waiting, and says nothing about a clock.
constexpr double kLeastBusyShare = 0.3;

}  // namespace

JobDriver::JobDriver(const TuningProblem& problem, Instruments& gpus, const Delays& delays, PrintedProgress* printed,
                     double worked_s)
    : controller_(problem),
      gpus_(gpus),
      delays_(delays),
      printed_(problem.takes_only_safe_steps ? nullptr : printed),
      trusts_signals_(!problem.takes_only_safe_steps),
      setting_(controller_.reference().value()) {
  controller_.credit(worked_s);
}

void JobDriver::tick(const Glance& glance) {
  if (!now_) charged_until_ = glance;
  const double passed_s = glance.t_s - now_.value_or(glance).t_s;
  now_ = glance;
  if (open_ && !glance.is_working) open_->idle_s += passed_s;
  const double last_mark_s = counter_ ? counter_->t_s : 0;
  if (printed_ != nullptr) follow(printed_->follow(glance.is_working ? passed_s : 0));
  const bool has_new_mark = counter_ && counter_->t_s > last_mark_s;

  if (counter_ && counter_->is_late) return pass_uncounted();
  if (open_) advance_span();
  if (open_ && open_->stage == Open::Stage::measured && (!counter_ || has_new_mark)) end_window();
  if (!open_) begin_window();
}

void JobDriver::follow(std::optional<FollowedCounter> counter) {
  const auto name_of = [](const auto& one) { return one ? one->name : ""; };
  if (name_of(counter) != name_of(counter_)) {
    pass_uncounted();
    controller_.change_signal();
    activity_.reset();
    last_pace_s_ = default_pace_s_ = std::nullopt;
  }
  counter_ = std::move(counter);
}

// The GPU works on something that is not counted, such as an evaluation, whose slowdown nobody has measured.
void JobDriver::pass_uncounted() {
  const Glance now = now_.value(), from = std::exchange(charged_until_, now);
  const double idle_s = open_ ? open_->idle_s : now.is_working ? 0 : INFINITY;
  const double seconds = std::max(0.0, now.t_s - from.t_s - idle_s);
  const Setting safe = controller_.pass_uncounted(setting_, seconds, seconds > 0 ? now.drawn_j - from.drawn_j : 0);
  open_.reset();
  if (counter_ && counter_->is_late) apply(safe);
  last_pace_s_.reset();
}

void JobDriver::apply(const Setting& setting) {
  if (std::exchange(setting_, setting) != setting) gpus_.set(setting);
}

void JobDriver::begin_window() {
  Open open{controller_.next().value(), now_.value(), counter_};
  phase_ = open.plan.phase;
  const bool changes = open.plan.settings.front() != setting_;
  apply(open.plan.settings.front());
  const bool needs_utilization = !counter_ && (!activity_ || activity_->lags());
  const double lead_in_s =
      changes ? delays_.clock_s + (needs_utilization ? delays_.utilization_s : delays_.power_s) : 0;
  const double now_s = open.start.t_s;
  double end_s = now_s + lead_in_s + open.plan.seconds;
  if (counter_) {
    // The window ends with a printed line, so it is made to end just before the one that is nearest.
    const double gap_s = counter_->usual_gap_s;
    end_s = counter_->t_s + (std::max(1.0, std::round(open.plan.seconds / gap_s)) - 0.1) * gap_s - kSettleS;
    if (changes) open.carried_over_s = now_s - counter_->t_s + delays_.clock_s;
  }
  open.open_at_s = now_s + lead_in_s;
  open.close_at_s = std::max(end_s, open.open_at_s + delays_.shortest_span_s);
  open_ = std::move(open);
  advance_span();
}

void JobDriver::advance_span() {
  Open& open = open_.value();
  const double now_s = now_.value().t_s + kTickS / 2;
  if (open.stage == Open::Stage::leading_in && now_s >= open.open_at_s) {
    gpus_.open_span();
    open.stage = Open::Stage::measuring;
  } else if (open.stage == Open::Stage::measuring && now_s >= open.close_at_s) {
    gpus_.close_span();
    open.stage = Open::Stage::settling;
  } else if (auto span = open.stage == Open::Stage::settling ? gpus_.take_span() : std::nullopt) {
    open.span = std::move(*span);
    open.stage = Open::Stage::measured;
  }
}

// The clock changes just after a line, so a little of the work up to the next was done at the pace before. Allowing for
// that saves waiting for a whole interval, which can be minutes.
std::optional<double> JobDriver::printed_pace_s(const Open& open) const {
  const FollowedCounter &from = open.counted_from.value(), &to = counter_.value();
  const double seconds = to.seconds - from.seconds, work = to.work - from.work;
  if (work <= 0 || seconds <= 2 * open.carried_over_s) return std::nullopt;
  const double pace_s = seconds / work, share_before = open.carried_over_s / seconds;
  const double before_s = std::clamp(last_pace_s_.value_or(pace_s), pace_s / 1.5, pace_s * 1.5);
  return (1 - share_before) / (1 / pace_s - share_before / before_s);
}

// A job's first span may have been a slow one, so the others of the baseline get their chance to show a signal.
void JobDriver::choose_activity(const Open& open) {
  if (activity_ && (activity_->exists() || open.plan.phase != Phase::baseline)) return;
  ActivitySignal shown = trusts_signals_ ? ActivitySignal(open.span) : ActivitySignal();
  if (activity_ && shown.exists()) controller_.change_signal();
  activity_ = std::move(shown);
}

void JobDriver::end_window() {
  const Glance now = now_.value();
  Open& open = open_.value();
  const double span_s = open.span.wall_s.value(), length_s = now.t_s - open.start.t_s;
  if (open.idle_s > (1 - kLeastBusyShare) * length_s || (open.span.ok() && !open.span.energy_j))
    return pass_uncounted();
  if (!counter_) {
    // A busy host can keep the sampler from looking at a GPU for a whole span.
    const auto is_unseen = [](const GpuReading& gpu) { return !gpu.core_mhz && gpu.counters.empty(); };
    if (std::ranges::any_of(open.span.gpus, is_unseen)) return pass_uncounted();
    choose_activity(open);
  }
  const auto pace_s = counter_ ? printed_pace_s(open) : 1 / activity_.value().rate_in(open.span);
  if (!pace_s) return pass_uncounted();

  Window window{open.plan.phase, std::move(open.span)};
  scale_run(window.run, *pace_s / span_s);
  window.run.setting = setting_;
  window.measured_s = counter_ ? counter_->seconds - open.counted_from.value().seconds : span_s;
  window.steps = window.measured_s / kPieceS;
  window.signal = counter_ ? WorkSignal{} : activity_.value().trust();
  window.disturbed = pauses_.is_disturbed(open.idle_s > std::max(kShortestPauseS, kLeastPauseShare * length_s));
  // A pause is no work, and so earns no credit against the limit.
  window.held_s = length_s - open.idle_s;
  const double uncounted_s =
      counter_ ? counter_->t_s - open.counted_from.value().t_s - window.measured_s - open.idle_s : 0;
  if (uncounted_s > kTickS && uncounted_s < window.held_s) {
    controller_.pass_uncounted(setting_, uncounted_s, window.run.power_w.value_or(0) * uncounted_s);
    window.held_s -= uncounted_s;
  }
  charged_until_ = now;
  open_.reset();

  last_pace_s_ = pace_s;
  gpus_.see(window);
  if (controller_.observe(window) && setting_ == controller_.reference()) default_pace_s_ = pace_s;
  for (const Event& event : controller_.take_events()) {
    if (event.kind == Event::Kind::rejected) note("{}", event.text);
    if (event.kind == Event::Kind::work_changed) activity_.reset(), default_pace_s_.reset();
  }
}

DriverStatus JobDriver::status() const {
  const bool has_activity = activity_ && activity_->exists();
  DriverStatus status{.phase = phase_ == Phase::baseline ? WatchPhase::baseline : WatchPhase::tuning,
                      .progress = counter_       ? ProgressSource::printed
                                  : has_activity ? ProgressSource::activity
                                                 : ProgressSource::none,
                      .progress_detail = counter_       ? counter_->name
                                         : has_activity ? activity_->text()
                                                        : "",
                      .saved_j = controller_.ledger().saved_j(),
                      .extra_s = controller_.ledger().extra_s()};
  if (last_pace_s_ && default_pace_s_ && status.progress != ProgressSource::none)
    status.speed = *default_pace_s_ / *last_pace_s_;
  return status;
}

}  // namespace wattune
