#include "live/watch_tally.hpp"

#include <utility>

#include "live/advice.hpp"

namespace wattune {

void WatchTally::add(const Glance& glance, std::optional<double> memory_utilization) {
  const double joules = glance.drawn_j - std::exchange(last_, glance).drawn_j;
  if (glance.is_working && memory_utilization) {
    working_j_ += joules;
    memory_j_ += joules * *memory_utilization;
  }
  timeline_.add(glance, status_ ? status_->speed : std::nullopt);
}

void WatchTally::catch_up(const Glance& glance) {
  last_ = glance;
  timeline_.skip_to(glance);
}

void WatchTally::update(const DriverStatus& status) {
  status_ = status;
  has_tuned_ = true;
  // A job's last moments, after its counter has stopped, do not change what it was tuned by.
  if (status.progress >= record_.progress) {
    record_.progress = status.progress;
    record_.progress_detail = status.progress_detail;
  }
  record_.latencies = status.latencies;
  record_.slowdown = status.slowdown;
}

void WatchTally::end_stretch() {
  if (const auto status = std::exchange(status_, std::nullopt)) {
    earlier_saved_j_ += status->saved_j.value_or(Estimate{});
    earlier_extra_s_ += status->extra_s.value_or(Estimate{});
    is_saving_known_ = is_saving_known_ && status->saved_j;
    counts_time_ = status->extra_s.has_value();
  }
}

WatchRecord WatchTally::record(const std::string& why_untuned) const {
  WatchTally ended = *this;
  ended.end_stretch();
  WatchRecord& record = ended.record_;
  record.time_s = last_.t_s;
  if (last_.drawn_j > 0) record.energy_j = last_.drawn_j;
  record.timeline = timeline_.points();
  record.why_untuned = why_untuned;
  if (ended.is_saving_known_) record.saved_j = ended.earlier_saved_j_;
  if (ended.counts_time_) {
    const auto share = [&](double extra_s) {
      return record.time_s > extra_s ? extra_s / (record.time_s - extra_s) : 0;
    };
    record.slowdown = Estimate{share(ended.earlier_extra_s_.value), share(ended.earlier_extra_s_.low),
                               share(ended.earlier_extra_s_.high)};
  }
  if (!has_tuned_ && !why_untuned.empty() && working_j_ > 0) {
    if (const auto saving = likely_saving(memory_j_ / working_j_, record.goal))
      record.estimated_saving = saving->times(working_j_ / last_.drawn_j);
  }
  return std::move(record);
}

}  // namespace wattune
