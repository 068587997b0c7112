#include "live/record/timeline.hpp"

#include <cmath>
#include <utility>

namespace wattune {

void Timeline::Bin::add(const Bin& later) {
  end_s = later.end_s;
  core_mhz.add(later.core_mhz);
  power_w.add(later.power_w);
  speed.add(later.speed);
}

void Timeline::add(const TimelinePoint& point, double seconds) {
  const auto over_the_time = [&](std::optional<double> value) {
    return value ? Mean{*value * seconds, seconds} : Mean{};
  };
  if (bins_.empty() || std::floor(point.t_s / bin_s_) > std::floor(bins_.back().end_s / bin_s_)) bins_.emplace_back();
  bins_.back().add(
      {point.t_s, over_the_time(point.core_mhz), over_the_time(point.power_w), over_the_time(point.speed)});
  if (bins_.size() <= kMostPoints) return;
  std::vector<Bin> halved((bins_.size() + 1) / 2);
  for (std::size_t i = 0; i < bins_.size(); ++i) halved[i / 2].add(bins_[i]);
  bins_ = std::move(halved);
  bin_s_ *= 2;
}

std::vector<TimelinePoint> Timeline::points() const {
  // Further digits would only fill the store.
  const auto rounded = [](std::optional<double> value, double parts) {
    return value ? std::optional(std::round(*value * parts) / parts) : value;
  };
  std::vector<TimelinePoint> all;
  all.reserve(bins_.size());
  for (const Bin& bin : bins_)
    all.push_back({std::floor(bin.end_s * 10) / 10, rounded(bin.core_mhz.value(), 1), rounded(bin.power_w.value(), 10),
                   rounded(bin.speed.value(), 1e3)});
  return all;
}

}  // namespace wattune
