#include "live/steering.hpp"

namespace wattune {

Steering::Steering(Card card, const Goal& goal, double start_s, const LiveTuner::PolicyMaker& make_policy)
    : tuner_(std::move(card), goal, start_s, make_policy), glance_{start_s} {}

bool Steering::tick(double now_s, std::span<const GpuSignals> gpus, std::vector<Mark> marks, Circumstances around) {
  const bool was_stopped = now_s > glance_.t_s + kLongestTickS;
  senses_.resize(gpus.size());
  glance_.gpus.resize(gpus.size());
  glance_.t_s = now_s;
  glance_.marks = std::move(marks);
  glance_.page = std::move(around.page);
  glance_.freedom = around.is_shared ? Freedom::none : around.freedom;
  glance_.is_doubtful = was_stopped || around.is_shared;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    if (around.goes_by_reached_clock) senses_[i].go_by_reached_clock();
    const Rung before = glance_.gpus[i].rung;
    Glimpse& glimpse = glance_.gpus[i] = senses_[i].glimpse(gpus[i], tuner_.card(), now_s);
    // Time that was not seen, or that may have been someone else's, is charged if it can have cost anything. It never
    // earns.
    if (was_stopped) glimpse.rung = std::max(glimpse.rung, before);
    if (glance_.is_doubtful) glimpse.working = glimpse.rung == kDefaultRung ? 0 : 1;
    glance_.is_doubtful = glance_.is_doubtful || (!glimpse.busy && !glimpse.power_w);
    glance_.may_lag_more = (i == 0 || glance_.may_lag_more) && senses_[i].update_period_s() >= tuner_.card().lag_s / 2;
    glance_.reaction_s = std::max(glance_.reaction_s, senses_[i].clock_delay_s() + kTickS);
  }
  if (!tuner_.tick(glance_)) return false;
  for (std::size_t i = 0; i < gpus.size(); ++i) senses_[i].order(tuner_.rungs()[i], now_s);
  return true;
}

}  // namespace wattune
