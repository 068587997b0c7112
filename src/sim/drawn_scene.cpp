#include <cmath>

#include "sim/dice.hpp"
#include "sim/scene.hpp"

namespace wattune {
namespace {

class Dealer : Dice {
 public:
  Dealer(std::uint64_t seed, const std::vector<WorkCurve>& recorded) : Dice(seed), recorded_(recorded) {}

  Scene scene() {
    Scene scene{.card = card(), .seed = random_()};
    const double seconds = one_of({120.0, 300.0, 600.0, 600.0, 1800.0});
    scene.jobs.push_back(job(scene.card, seconds));
    if (happens(0.2)) scene.jobs.push_back(job(scene.card, seconds));
    if (scene.jobs.size() > 1 && happens(0.3)) scene.jobs.back().start_s = between(0, seconds / 2);
    if (scene.jobs.size() == 1 && happens(0.25)) scene.steps = one_of({Scene::Steps::plain, Scene::Steps::with_work});
    scene.chatter_every_s = one_of({0.0, 0.0, 0.1, 2.0});
    for (Scene::Span* trouble : {&scene.rival, &scene.stall, &scene.outage}) {
      const double from_s = between(0, 0.7 * seconds);
      if (happens(0.1)) *trouble = {from_s, from_s + (trouble == &scene.rival ? between(2, 40) : between(1, 8))};
    }
    return scene;
  }

 private:
  CardModel card() {
    CardModel card = one_of({CardModel::ampere(), CardModel::hopper()});
    if (happens(0.15)) card.clock_delay_s = 0.48;
    if (happens(0.1)) card.utilization_period_s = 1;
    return card;
  }

  std::shared_ptr<const WorkCurve> work(const CardModel& card) {
    const bool is_recorded = happens(0.5) && !recorded_.empty();
    WorkCurve curve = is_recorded ? recorded_[random_() % recorded_.size()] : WorkCurve::drawn(random_);
    // On the larger card, the heaviest work sits at the power limit.
    curve = curve.scaled(card.top_mhz, card.limit_w > 500 ? between(1.5, 2.2) : 1);
    return std::make_shared<const WorkCurve>(happens(0.1) ? curve.with_flat_traffic() : curve);
  }

  JobPlan job(const CardModel& card, double seconds) {
    const double step_s = one_of({0.2, 0.5, 2.0, 8.0}), jitter = one_of({0.02, 0.02, 0.1, 0.25});
    JobPlan job{.seconds = seconds, .growth = one_of({0.0, 0.0, 0.3, -0.2}), .print_every = one_of({0, 1, 1, 10})};
    if (happens(0.2)) {
      job.phases = {{work(card), step_s, step_s, jitter}, {nullptr, step_s * between(0.1, 1), INFINITY, jitter}};
    } else {
      for (int more = one_of({0, 1, 2}); more >= 0; --more) {
        job.phases.push_back({work(card), std::max(step_s, 3 * std::pow(30, between(0, 1))),
                              step_s * (job.phases.empty() || happens(0.5) ? 1 : between(0.5, 2)), jitter,
                              job.phases.empty() || happens(0.5)});
      }
      if (happens(0.15)) job.phases.push_back({nullptr, between(2, 30), INFINITY, 0.5, false, true});
    }
    for (int more = one_of({0, 0, 0, 0, 1, 3}); more > 0; --more)
      job.shares.push_back(happens(0.5) ? 1 : between(0.6, 1));
    return job;
  }

  const std::vector<WorkCurve>& recorded_;
};

}  // namespace

Scene drawn_scene(std::uint64_t seed, const std::vector<WorkCurve>& recorded) { return Dealer(seed, recorded).scene(); }

}  // namespace wattune
