#include "tune/search/slack_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "tune/slack_map.hpp"

namespace wattune {
namespace {

// How much of the guessed slack is taken. The lower ones are for when the guess proves too bold.
constexpr std::array kSlackLevels{1.0, 0.65, 0.3};
// Below this share of the default's clock the voltage has stopped falling, and a waiting GPU saves no more.
constexpr double kLowestWaitingShare = 0.7;
// Power falls about as fast as the mean clock does, less the part that waiting had saved already.
constexpr double kPowerPerSlack = 0.8;
constexpr double kHarmTolerance = 0.01;

class SlackSearch : public Searcher {
 public:
  SlackSearch(std::unique_ptr<Searcher> common, const Goal& goal) : common_(std::move(common)), goal_(goal) {}

  std::optional<Setting> reference() const override { return common_->reference(); }
  bool varies_only_knobs() const override { return true; }
  std::vector<Setting> knob_settings() const override { return common_->knob_settings(); }
  bool is_done() override { return common_->is_done(); }
  std::vector<Setting> propose(std::size_t most, const Filter& allowed) override {
    return common_->propose(most, allowed);
  }

  void expect_noise(Noise noise, double margin) override {
    noise_ = noise;
    common_->expect_noise(noise, margin);
  }

  void tell(const Measurement& run, double steps) override {
    if (run.setting.contains(kWaitingMhz)) return tell_slack(run, steps);
    if (run.setting == reference() && is_usable(run, goal_)) {
      default_s_ = default_s_ > 0 ? std::lerp(default_s_, run.time_s.value(), 0.3) : run.time_s.value();
      if (run.counters.contains(kLeastWorkingShare)) {
        least_share_ = run.counters.at(kLeastWorkingShare);
        mean_share_ = run.counters.at(kMeanWorkingShare);
      }
    }
    common_->tell(run, steps);
  }

  std::vector<Prospect> prospects() const override {
    std::vector<Prospect> all = common_->prospects();
    if (least_share_ >= 1 || !reference().value().contains(kCoreMhz)) return all;
    std::vector<Prospect> bases = all;
    bases.push_back({reference().value(), 0, 1});
    // The boldest level that has done no harm always looks best, so no other is offered.
    std::size_t level = 0;
    for (std::size_t tried = 0; tried < kSlackLevels.size(); ++tried) level = is_harmful(tried) ? tried + 1 : level;
    for (Prospect& prospect : level < kSlackLevels.size() ? std::span(bases) : std::span<Prospect>()) {
      const auto setting = at_level(prospect.setting, level);
      if (!setting) continue;
      prospect.setting = *setting;
      prospect.power *= power_factor(*setting);
      const double time = 1 + prospect.slowdown;
      prospect.gain = prospect.chance_allowed * (1 - goal_.cost(time, time * prospect.power));
      all.push_back(prospect);
    }
    std::ranges::stable_sort(all, std::greater{}, &Prospect::gain);
    return all;
  }

 private:
  // By how much a level's windows were slower than their common clock alone could make them.
  struct Harm {
    double sum = 0, steps = 0;
  };

  double default_mhz() const { return number_in(reference().value(), kCoreMhz).value(); }

  std::optional<Setting> at_level(Setting setting, std::size_t level) const {
    const double core_mhz = number_in(setting, kCoreMhz).value();
    const double deepest_mhz = std::max(core_mhz * least_share_, kLowestWaitingShare * default_mhz());
    const double waiting_mhz = std::ceil(std::lerp(core_mhz, deepest_mhz, kSlackLevels.at(level)));
    setting[kWaitingMhz] = waiting_mhz;
    return waiting_mhz < core_mhz ? std::optional(setting) : std::nullopt;
  }

  double power_factor(const Setting& setting) const {
    const double mean_mhz = SlackMap::clock_for(setting, mean_share_, least_share_);
    return 1 - kPowerPerSlack * (1 - mean_mhz / number_in(setting, kCoreMhz).value());
  }

  bool is_harmful(std::size_t level) const {
    const auto& [sum, steps] = harms_.at(level);
    return steps > 0 && sum / steps > kHarmTolerance + 2 * noise_.time / std::sqrt(steps);
  }

  void tell_slack(Measurement run, double steps) {
    Setting common = run.setting;
    common.erase(kWaitingMhz);
    const double bound = clock_bound(common, reference().value()).value_or(0);
    const double excess = is_usable(run, goal_) ? run.time_s.value() / default_s_ - 1 - bound : 1;
    for (std::size_t level = 0; level < kSlackLevels.size(); ++level) {
      if (at_level(common, level) != run.setting) continue;
      harms_.at(level).sum += steps * excess;
      harms_.at(level).steps += steps;
      // Where the slack costs nothing, the window also shows how the common clock does.
      if (is_harmful(level) || common == reference() || !run.energy_j) return;
      *run.energy_j /= power_factor(run.setting);
      run.power_w = *run.energy_j / run.time_s.value();
      run.setting = common;
      return common_->tell(run, steps);
    }
  }

  std::unique_ptr<Searcher> common_;
  Goal goal_;
  Noise noise_;
  double default_s_ = 0, least_share_ = 1, mean_share_ = 1;
  std::array<Harm, kSlackLevels.size()> harms_;
};

}  // namespace

std::unique_ptr<Searcher> with_slack(std::unique_ptr<Searcher> common, const Goal& goal) {
  return std::make_unique<SlackSearch>(std::move(common), goal);
}

}  // namespace wattune
