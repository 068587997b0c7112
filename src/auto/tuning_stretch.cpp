#include "auto/tuning_stretch.hpp"

#include "base/log.hpp"
#include "live/job_driver.hpp"
#include "rerun/knob_choice.hpp"
#include "rerun/run_driver.hpp"

namespace wattune {
namespace {

constexpr double kScrapeTimeoutS = 1, kAskGuardianEveryS = 0.2;

}  // namespace

TuningStretch::TuningStretch(const WatchOptions& options, Meter& meter, Start start)
    : options_(options), start_(std::move(start)), instruments_(meter, *start_.hold), delays_(instruments_.delays()) {
  start_.hold->begin_survey(clocks_to_tune(*start_.hold));
  instruments_.open_span();
}

void TuningStretch::tick(const Glance& glance, double passed_s) {
  if (glance.t_s >= next_check_in_s_) {
    next_check_in_s_ = glance.t_s + kAskGuardianEveryS;
    start_.hold->check_in();
    if (!start_.hold->is_intact()) throw device_error("the guardian has given the GPU up");
  }
  if (driver_) return driver_->tick(glance);
  const double working_s = glance.is_working ? passed_s : 0;
  start_.printed->follow(working_s);
  start_.worked_s += working_s;
  span_worked_s_ += working_s;
  prepare(glance);
}

// The job's own load shows any lock on the clock, and which clock is the default.
void TuningStretch::prepare(const Glance& glance) {
  if (is_closing_) {
    if (const auto as_found = instruments_.take_span()) start_driver(*as_found);
    return;
  }
  if (span_worked_s_ < delays_.shortest_span_s || glance.t_s < next_question_s_) return;
  next_question_s_ = glance.t_s + kAskGuardianEveryS;
  is_closing_ = start_.hold->status().survey_needs == SurveyNeed::nothing;
  if (is_closing_) instruments_.close_span();
}

void TuningStretch::start_driver(const Measurement& as_found) {
  GpuHold& hold = *start_.hold;
  knobs_to_survey(hold, as_found, {});
  KnobChoice choice = choose_knobs(hold, as_found, clocks_to_tune(hold), options_.goal);
  instruments_.name_default(choice.default_setting);
  if (const auto& address = options_.metrics) {
    const auto read = [&address] {
      return read_metrics_page(http_get(*address, kScrapeTimeoutS, kLargestMetricsPage));
    };
    driver_ = std::make_unique<ServerDriver>(ServerGoal{options_.targets, options_.goal.max_slowdown},
                                             choice.candidates, instruments_, delays_, read);
    return;
  }
  TuningProblem problem = knob_tuning(TuningProblem::Kind::watched, std::move(choice.candidates),
                                      choice.default_setting, {options_.goal}, {});
  problem.takes_only_safe_steps = start_.spans_machines;
  if (start_.spans_machines) {
    note(
        "The job also runs on other machines, so the clock is lowered only as far as is safe without measuring. "
        "A Tuner in the job can save more.");
  }
  driver_ = std::make_unique<JobDriver>(problem, instruments_, delays_, start_.printed, start_.worked_s);
}

std::optional<DriverStatus> TuningStretch::status() const {
  return driver_ ? std::optional(driver_->status()) : std::nullopt;
}

}  // namespace wattune
