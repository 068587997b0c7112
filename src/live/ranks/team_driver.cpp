#include "live/ranks/team_driver.hpp"

#include <cmath>

#include "base/log.hpp"
#include "device/knob_errors.hpp"

namespace wattune {
namespace {

// A rank that has no answer after this many seconds and steps goes to the default, and much later gives up.
constexpr double kPatience = 5, kPatiencesToGiveUp = 20;

}  // namespace

TeamDriver::TeamDriver(Reduction reduction, MachineMaker make_machine, const Goal& goal, Clock& clock,
                       std::size_t warm_up_steps)
    : reduction_(std::move(reduction)),
      make_machine_(std::move(make_machine)),
      goal_(goal),
      clock_(clock),
      warm_up_steps_(static_cast<double>(warm_up_steps)),
      stepped_at_s_(clock.now_s()) {}

// While a reduction is open this rank cannot tell the others that it leaves. They notice when their wait times out.
TeamDriver::~TeamDriver() {
  if (stage_ == Stage::awaiting_reports || stage_ == Stage::awaiting_plan || progress_.has_ended) return;
  TeamMessage farewell;
  (is_troubled_ ? farewell.maxima.troubled_rank : farewell.maxima.has_left) = reduction_.rank + 1;
  try {
    reduction_.start(farewell.numbers());
  } catch (...) {  // the reduction is the user's, and may be gone already
  }
}

bool TeamDriver::step(double work) {
  is_troubled_ = true;
  ++step_;
  work_ += work;
  const double now_s = clock_.now_s(), step_s = now_s - std::exchange(stepped_at_s_, now_s);
  // The first steps may take far longer than the rest.
  step_s_ = stage_ == Stage::warming_up ? step_s : next_usual_interval_s(step_s_, step_s);
  if (machine_) machine_->steps().step(work, now_s);
  const bool has_news = advance();
  is_troubled_ = false;
  return has_news;
}

bool TeamDriver::advance() {
  if (stage_ == Stage::warming_up) {
    if (step_ <= warm_up_steps_) return false;
    machine_ = make_machine_();
    report();
    return false;
  }
  const bool has_news = (stage_ == Stage::awaiting_reports || stage_ == Stage::awaiting_plan) && hear();
  if (progress_.has_ended) return has_news;
  if (stage_ == Stage::scheduled && step_ >= plan_.change_step) {
    if (machine_) machine_->follow(plan_);
    stage_ = Stage::following;
  }
  if (stage_ == Stage::following && step_ >= plan_.report_step) report();
  return has_news;
}

bool TeamDriver::hear() {
  const auto numbers = reduction_.poll();
  if (!numbers) {
    const double patiences = std::min(stepped_at_s_ - sent_at_s_, step_ - sent_at_step_) / kPatience;
    if (patiences > kPatiencesToGiveUp) throw work_failed("another rank has stopped answering");
    if (patiences > 1 && machine_) machine_->hold_back();
    return false;
  }
  const TeamMessage heard = TeamMessage::of(*numbers);
  const Stage answered = std::exchange(stage_, Stage::scheduled);
  if (heard.maxima.troubled_rank > 0 && reduction_.rank == 0) {
    warn("wattune is not tuning, because rank {} cannot; its own log says why. The job runs on untouched",
         heard.maxima.troubled_rank - 1);
  }
  const bool has_ended = heard.maxima.troubled_rank > 0 || heard.maxima.has_left > 0;
  if (!has_ended && answered == Stage::awaiting_reports) return take_reports(heard), false;

  const std::lock_guard lock(mutex_);
  if (has_ended) return progress_.has_ended = true;
  plan_ = heard.plan;
  lag_steps_ = step_ - reported_step_;
  is_out_of_step_ = is_out_of_step_ || step_ > plan_.report_step;
  const std::optional<double> energy_j = progress_.energy_j;
  progress_ = plan_.progress();
  progress_.energy_j = energy_j;
  return true;
}

void TeamDriver::take_reports(const TeamMessage& reports) {
  if (reports.maxima.first_holder == 0) throw GpuBusy("another Wattune holds the job's GPUs");
  reported_step_ = reports.maxima.step;
  if (const std::lock_guard lock(mutex_); reports.sums.drawn_j > 0) progress_.energy_j = reports.sums.drawn_j;
  TeamMessage message;
  if (reports.maxima.first_holder == reduction_.ranks - reduction_.rank) {
    if (!leader_) leader_.emplace(goal_);
    message.plan = leader_.value().plan_after(reports, reported_at_s_, *machine_);
    machine_->keep(message.plan.progress(), false);
  }
  send(message, Stage::awaiting_plan);
}

void TeamDriver::report() {
  if (machine_ && !machine_->is_holder()) machine_.reset(), leader_.reset();
  TeamMessage message;
  message.sums.work = std::exchange(work_, 0);
  // A rank that reports late spoils this window, and leaves too little of its work for the next.
  const bool is_late = step_ > plan_.report_step;
  message.maxima = {.step = step_,
                    .step_s = step_s_,
                    .lag_steps = lag_steps_,
                    .is_out_of_step = std::exchange(is_out_of_step_, is_late) ? 1.0 : 0.0};
  if (machine_) {
    message.maxima.first_holder = reduction_.ranks - reduction_.rank;
    machine_->report(message);
  }
  reported_at_s_ = stepped_at_s_;
  send(message, Stage::awaiting_reports);
}

void TeamDriver::send(TeamMessage message, Stage next) {
  stage_ = next;
  sent_at_s_ = stepped_at_s_;
  sent_at_step_ = step_;
  reduction_.start(message.numbers());
}

void TeamDriver::pause() {
  if (machine_) machine_->steps().pause();
}

void TeamDriver::resume() {
  if (machine_) machine_->steps().resume();
}

void TeamDriver::finish() {
  if (!leader_) return;
  machine_->keep(progress(), true);
  if (const auto record = leader_->record()) machine_->conclude(*record);
}

LoopProgress TeamDriver::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

}  // namespace wattune
