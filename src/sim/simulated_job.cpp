#include "sim/simulated_job.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace wattune {
namespace {

constexpr double kInstantS = 1e-9;

int steps_in(const JobPhase& phase) { return std::max(1, static_cast<int>(std::lround(phase.seconds / phase.step_s))); }

}  // namespace

SimulatedWorker::SimulatedWorker(JobPlan plan, const CardModel& model, std::uint64_t seed)
    : plan_(std::move(plan)), model_(model), random_(seed), steps_left_(steps_in(plan_.phases.front())) {
  for (std::size_t gpu = 0; gpu < plan_.shares.size(); ++gpu) gpus_.emplace_back(model, random_());
  for (const JobPhase& phase : plan_.phases)
    default_time_.push_back(phase.work ? phase.work->at(model.mhz_for(*phase.work, model.top_mhz, INFINITY)).time : 1);
}

JobTruth SimulatedWorker::second_of(const JobPhase& phase, const std::vector<double>& ceilings_mhz) const {
  JobTruth second{phase.work ? 0.0 : 1.0};
  double spinning_w = 0;
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    const double ceiling_mhz = ceilings_mhz[gpu % ceilings_mhz.size()];
    if (!phase.work) {
      second.joules += model_.idle_w_at(ceiling_mhz);
      continue;
    }
    const WorkCurve::Point point = phase.work->at(model_.mhz_for(*phase.work, ceiling_mhz, INFINITY));
    const double seconds = plan_.shares[gpu] * point.time / default_time_[&phase - plan_.phases.data()];
    second.seconds = std::max(second.seconds, seconds);
    second.joules += seconds * (point.power_w - SimulatedGpu::spinning_w(model_, ceiling_mhz));
    spinning_w += SimulatedGpu::spinning_w(model_, ceiling_mhz);
  }
  second.joules += second.seconds * spinning_w;
  return second;
}

double SimulatedWorker::possible_saving(double limit, bool has_clock_for_each) const {
  const auto whole = [&](const std::vector<double>& ceilings_mhz, double pause_mhz = 0) {
    JobTruth sum;
    for (const JobPhase& phase : plan_.phases) {
      const JobTruth second = second_of(phase, phase.is_pause ? std::vector{pause_mhz} : ceilings_mhz);
      sum.seconds += phase.is_pause ? 0 : phase.seconds * second.seconds;
      sum.joules += phase.seconds * second.joules;
    }
    return sum;
  };
  const double top_mhz = model_.top_mhz;
  const JobTruth at_default = whole({top_mhz}, top_mhz);
  double least_j = at_default.joules;
  std::vector<double> best(gpus_.size(), top_mhz);
  // First all the clocks fall together, and then each on its own.
  for (std::size_t gpu = 0; gpu <= (has_clock_for_each ? gpus_.size() : 0); ++gpu) {
    std::vector<double> ceilings_mhz = best;
    for (int mhz = static_cast<int>(top_mhz); mhz > 0.45 * top_mhz; mhz -= 15) {
      gpu == 0 ? ceilings_mhz.assign(gpus_.size(), mhz) : void(ceilings_mhz[gpu - 1] = mhz);
      const JobTruth run = whole(ceilings_mhz);
      if (run.seconds <= (1 + limit) * at_default.seconds && run.joules < least_j)
        least_j = run.joules, best = ceilings_mhz;
    }
  }
  return 1 - least_j / at_default.joules;
}

void SimulatedWorker::begin_step() {
  if (steps_left_ == 0) steps_left_ = steps_in(plan_.phases[phase_ = (phase_ + 1) % plan_.phases.size()]);
  --steps_left_;
  const JobPhase& phase = plan_.phases[phase_];
  size_s_ = phase.seconds / steps_in(phase) * std::exp(phase.jitter * gaussian_from(random_)) *
            (1 + plan_.growth * truth_.default_s / plan_.seconds);
  began_s_ = gpus_.front().now_s();
  began_j_ = 0;
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    left_s_.push_back(size_s_ * (phase.work ? plan_.shares[gpu] / default_time_[phase_] : 1));
    began_j_ += gpus_[gpu].joules();
  }
}

// Up to the moment at which the next GPU has done its part.
void SimulatedWorker::advance(double until_s) {
  const WorkCurve* work = plan_.phases[phase_].work.get();
  const auto time_on = [&](std::size_t gpu) { return work != nullptr ? gpus_[gpu].running(*work).time : 1; };
  double seconds = until_s - gpus_.front().now_s();
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    if (left_s_[gpu] > kInstantS) seconds = std::min(seconds, left_s_[gpu] * time_on(gpu));
  }
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    if (left_s_[gpu] <= kInstantS) {
      gpus_[gpu].spin(seconds);
      continue;
    }
    left_s_[gpu] -= seconds / time_on(gpu);
    work != nullptr ? gpus_[gpu].work(seconds, gpus_[gpu].running(*work)) : gpus_[gpu].rest(seconds);
  }
}

void SimulatedWorker::run_until(double t_s, const StepSink& on_step) {
  for (double now_s = 0; (now_s = gpus_.front().now_s()) < t_s - kInstantS;) {
    if (has_ended_ || now_s < plan_.start_s - kInstantS) {
      for (SimulatedGpu& gpu : gpus_) gpu.rest((has_ended_ ? t_s : std::min(t_s, plan_.start_s)) - now_s);
      continue;
    }
    if (left_s_.empty()) begin_step();
    advance(t_s);
    if (std::ranges::max(left_s_) > kInstantS) continue;
    left_s_.clear();
    const JobPhase& phase = plan_.phases[phase_];
    const JobTruth second = second_of(phase, {static_cast<double>(model_.top_mhz)});
    truth_.default_j += size_s_ * second.joules;
    truth_.joules -= began_j_;
    for (const SimulatedGpu& gpu : gpus_) truth_.joules += gpu.joules();
    if (!phase.is_pause)
      truth_.seconds += gpus_.front().now_s() - began_s_, truth_.default_s += size_s_ * second.seconds;
    ended_s_ = gpus_.front().now_s();
    has_ended_ = truth_.default_s >= plan_.seconds;
    if (phase.work && phase.is_counted) on_step(++counted_, size_s_, gpus_.front().now_s());
  }
}

}  // namespace wattune
