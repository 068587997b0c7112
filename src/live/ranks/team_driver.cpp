#include "live/ranks/team_driver.hpp"

#include <cmath>
#include <numeric>

#include "base/log.hpp"
#include "device/knob_errors.hpp"

namespace wattune {
namespace {

// A rank that has no answer after this many seconds and steps goes to the default, and much later gives up.
constexpr double kPatienceS = 5, kPatienceSteps = 5, kPatiencesToGiveUp = 20;
constexpr int kMostSpansWithoutEnergy = 4;

double fingerprint_of(const std::string& kind) {
  const auto add = [](double sum, unsigned char letter) {
    return std::fmod(131 * sum + letter, TeamMaxima::kKinds - 3);
  };
  return std::accumulate(kind.begin(), kind.end(), 0.0, add);
}

}  // namespace

TeamDriver::TeamDriver(Reduction reduction, GpuMaker make_gpus, Clock& clock, std::size_t warm_up_steps)
    : reduction_(std::move(reduction)),
      make_gpus_(std::move(make_gpus)),
      clock_(clock),
      warm_up_steps_(static_cast<double>(warm_up_steps)),
      stepped_at_s_(clock.now_s()),
      reported_at_s_(stepped_at_s_) {}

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
  resume();
  ++step_;
  const double now = now_s(), step_s = now - std::exchange(stepped_at_s_, now);
  // The first steps may take far longer than the rest.
  step_s_ = stage_ == Stage::warming_up ? step_s : std::lerp(step_s_, step_s, 0.3);
  const bool has_news = advance(work, step_s);
  is_troubled_ = false;
  return has_news;
}

bool TeamDriver::advance(double work, double step_s) {
  if (stage_ == Stage::warming_up) {
    if (step_ <= warm_up_steps_) return false;
    gpus_ = make_gpus_();
    reported_at_s_ = now_s();
    report();
    return false;
  }
  if (stage_ == Stage::open) tally_.value().add(step_s, work);
  const bool has_news = (stage_ == Stage::awaiting_reports || stage_ == Stage::awaiting_plan) && hear();
  if (!progress_.has_ended) follow_schedule();
  return has_news;
}

bool TeamDriver::hear() {
  const auto numbers = reduction_.poll();
  if (!numbers) {
    const double patiences = std::min((now_s() - sent_at_s_) / kPatienceS, (step_ - sent_at_step_) / kPatienceSteps);
    if (patiences > kPatiencesToGiveUp) throw work_failed("another rank has stopped answering");
    if (patiences > 1) apply(wanted_ = plan_.as_found.setting());
    return false;
  }
  const TeamMessage heard = TeamMessage::of(*numbers);
  const Stage answered = std::exchange(stage_, Stage::scheduled);
  if (heard.maxima.troubled_rank > 0 || heard.maxima.has_left > 0) {
    progress_.has_ended = true;
    if (heard.maxima.troubled_rank > 0 && reduction_.rank == 0)
      warn("wattune is not tuning, because rank {} cannot; its own log says why. The job runs on untouched",
           heard.maxima.troubled_rank - 1);
    return true;
  }
  answered == Stage::awaiting_reports ? take_reports(heard) : take_plan(heard.plan);
  return answered == Stage::awaiting_plan;
}

void TeamDriver::take_reports(const TeamMessage& reports) {
  const TeamMaxima& maxima = reports.maxima;
  if (maxima.first_holder == 0) throw GpuBusy("another Wattune holds the job's GPUs");
  reported_step_ = maxima.step;
  if (reports.sums.drawn_j > 0) progress_.energy_j = reports.sums.drawn_j;
  // A GPU's slack shows only beside the whole job's busiest, so it is known one window later. It then stays as the
  // leader knows it.
  if (plan_.is_preparing == 0 && static_cast<Phase>(plan_.phase) == Phase::baseline) {
    most_ = {maxima.power_w, maxima.dram_activity, maxima.memory_percent};
    clocks_.set_least_share(1 - maxima.slack);
  }
  TeamMessage message;
  if (maxima.first_holder == reduction_.ranks - reduction_.rank) {
    if (!leader_) leader_.emplace();
    message.plan = leader_.value().plan_after(reports, own_, *gpus_);
  }
  send(message, Stage::awaiting_plan);
}

void TeamDriver::take_plan(const TeamPlan& plan) {
  plan_ = plan;
  lag_steps_ = step_ - reported_step_;
  const std::optional<double> energy_j = progress_.energy_j;
  progress_ = plan.progress();
  progress_.energy_j = energy_j;
  // A plan that comes late still serves if this rank has missed nothing that it asks for.
  is_disturbed_ =
      step_ > plan.open_step || (step_ > plan.change_step && is_holder() && plan.setting.setting() != wanted_);
}

void TeamDriver::follow_schedule() {
  if (stage_ == Stage::scheduled && step_ >= plan_.change_step) {
    apply(wanted_ = plan_.setting.setting());
    stage_ = Stage::leading_in;
  }
  if (stage_ == Stage::leading_in && step_ >= plan_.open_step) {
    if (is_holder()) gpus_->open_span();
    stepped_at_s_ = now_s();
    tally_.emplace(Plan{}, 0);
    stage_ = Stage::open;
  } else if (stage_ == Stage::open && step_ >= plan_.close_step) {
    if (is_holder()) gpus_->close_span();
    stage_ = Stage::settling;
  }
  if (stage_ != Stage::settling) return;
  own_ = is_holder() ? gpus_->take_span() : std::nullopt;
  if (own_ && plan_.is_preparing > 0) gpus_->prepare(*own_);
  if (own_ || !is_holder()) report();
}

void TeamDriver::report() {
  TeamMessage message;
  message.sums.work = tally_ ? tally_->work() : 0;
  message.maxima = {
      .step = step_, .step_s = step_s_, .lag_steps = lag_steps_, .is_disturbed = is_disturbed_ ? 1.0 : 0.0};
  if (is_holder()) {
    const RankGpus::Traits traits = gpus_->traits();
    message.sums.holders = 1;
    message.sums.unready_holders = traits.kind.empty() ? 1 : 0;
    TeamMaxima& maxima = message.maxima;
    maxima.first_holder = reduction_.ranks - reduction_.rank;
    maxima.lead_in_s = traits.lead_in_s;
    maxima.shortest_span_s = traits.shortest_span_s;
    maxima.kind = fingerprint_of(traits.kind);
    maxima.kind_complement = TeamMaxima::kKinds - maxima.kind;
    if (own_) add_own_window(message);
  }
  send(message, Stage::awaiting_reports);
}

void TeamDriver::add_own_window(TeamMessage& message) {
  const Measurement& own = own_.value();
  auto& [sums, no_plan, maxima] = message;
  sums.gpus = static_cast<double>(own.gpus.size());
  sums.span_s = own.wall_s.value();
  sums.held_s = now_s() - std::exchange(reported_at_s_, now_s());
  sums.power_w = own.energy_j.value_or(0) / sums.span_s;
  sums.power_error_w = own.energy_error_j.value_or(0) / sums.span_s;
  sums.drawn_j = gpus_->drawn_j();
  for (const GpuReading& gpu : own.gpus) {
    if (const auto percent = gpu.counters.find("mem_util_pct"); percent != gpu.counters.end())
      sums.memory_percent += percent->second;
    maxima.core_mhz = std::max(maxima.core_mhz, gpu.core_mhz.value_or(0));
  }
  maxima.pause_s = tally_.value().pause_s();
  maxima.has_missed_setting = own.ok() || is_disturbed_ ? 0 : 1;
  // Steps that have grown shorter can leave a span too short for the sensor, and the next is then planned longer.
  if (!own.energy_j) {
    if (++spans_without_energy_ > kMostSpansWithoutEnergy) throw device_error("the GPUs' energy cannot be measured");
    maxima.is_disturbed = 1;
  } else {
    spans_without_energy_ = 0;
  }
  if (plan_.is_preparing > 0) return;
  clocks_.map().see(static_cast<Phase>(plan_.phase), own);
  if (static_cast<Phase>(plan_.phase) != Phase::baseline) return;
  const SlackMap::Signs own_most = clocks_.map().most();
  std::tie(maxima.power_w, maxima.dram_activity, maxima.memory_percent) =
      std::tuple(own_most.power_w, own_most.dram_activity, own_most.memory_percent);
  clocks_.compare_with(most_);
  for (const auto& [uuid, share] : clocks_.shares())
    sums.working_shares += share, maxima.slack = std::max(maxima.slack, 1 - share);
}

void TeamDriver::send(TeamMessage message, Stage next) {
  stage_ = next;
  sent_at_s_ = now_s();
  sent_at_step_ = step_;
  reduction_.start(message.numbers());
}

void TeamDriver::apply(const Setting& setting) {
  if (std::exchange(applied_, setting) != setting && is_holder())
    gpus_->apply(clocks_, setting, plan_.as_found.setting());
}

void TeamDriver::pause() {
  if (paused_at_s_) return;
  paused_at_s_ = clock_.now_s();
  is_disturbed_ = is_disturbed_ || stage_ == Stage::open || stage_ == Stage::leading_in;
  if (wanted_ != plan_.as_found.setting()) apply(plan_.safe.setting());
}

void TeamDriver::resume() {
  if (!paused_at_s_) return;
  paused_s_ += clock_.now_s() - std::exchange(paused_at_s_, std::nullopt).value();
  apply(wanted_);
}

void TeamDriver::finish() {
  progress_.setting.clear();
  if (!leader_) return;
  if (const auto verdict = leader_->finish()) progress_.verdict = verdict;
}

}  // namespace wattune
