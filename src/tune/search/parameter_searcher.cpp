#include "tune/search/parameter_searcher.hpp"

#include <algorithm>

#include "tune/parameter_choice.hpp"

namespace wattune {
namespace {

constexpr std::size_t kFinalists = 3, kFinalRounds = 3;

class ParameterSearcher final : public Searcher {
 public:
  ParameterSearcher(ParameterProblem problem, bool is_live)
      : goal_(problem.goal), is_live_(is_live), default_(problem.default_setting) {
    const std::vector<Parameter>& axes = problem.space.parameters();
    has_knobs_ = std::ranges::any_of(axes, [](const Parameter& axis) { return is_knob(axis.name); });
    only_knobs_ = is_live && has_knobs_ && std::ranges::all_of(axes, [](const Parameter& axis) {
                    return is_knob(axis.name) || axis.values.size() == 1;
                  });
    if (only_knobs_) default_ = problem.space.at(0);
    if (default_ && is_live) default_ = without_knobs(*default_);
    search_ = make_parameter_search(std::move(problem));
  }

  std::optional<Setting> reference() const override {
    if (default_ && (only_knobs_ || !has_failed(*default_))) return default_;
    if (!is_live_ || !has_knobs_) return std::nullopt;
    // Without a default, the limit is against the fastest parameters on the GPU as found.
    const Measurement* fastest = nullptr;
    for (const auto& [setting, own] : runs_) {
      const Measurement& first = own.front();
      const bool is_candidate = is_usable(first, goal_) && setting != without_knobs(setting);
      if (is_candidate && (fastest == nullptr || first.time_s < fastest->time_s)) fastest = &first;
    }
    if (fastest == nullptr || has_failed(without_knobs(fastest->setting))) return std::nullopt;
    return without_knobs(fastest->setting);
  }

  bool varies_only_knobs() const override { return only_knobs_; }
  bool wants_one_board() const override { return in_finals_; }

  bool is_done() override { return !has_more_to_search() && closing_runs().empty(); }

  std::vector<Setting> propose(std::size_t most) override {
    std::vector<Setting> batch;
    if (is_live_ && default_ && has_knobs_ && !runs_.contains(*default_)) batch.push_back(*default_);
    while (batch.size() < most && has_more_to_search()) batch.push_back(*std::exchange(asked_, std::nullopt));
    in_finals_ = batch.empty() && !lacks_reference();
    return batch.empty() ? closing_runs() : batch;
  }

  void tell(const Measurement& measurement) override {
    if (measurement.setting == asked_) asked_.reset();
    std::vector<Measurement>& own = runs_[measurement.setting];
    own.push_back(measurement);
    if (own.size() == 1) search_->tell(measurement);
  }

  std::vector<Prospect> prospects() const override {
    const Recording fresh = rows(1), first = rows(0);
    const Recording& best_known = finalists().size() > 1 && !ranked_rows(fresh, goal_).empty() ? fresh : first;
    const auto ranked = ranked_rows(best_known, goal_);
    const auto usual =
        best_known.default_setting ? best_known.rows.find(*best_known.default_setting) : best_known.rows.end();
    std::vector<Prospect> result;
    for (const Measurement* row : ranked) {
      if (row->setting == best_known.default_setting) continue;
      const bool compares = usual != best_known.rows.end() && is_usable(usual->second, goal_);
      result.push_back({row->setting, compares ? row->time_s.value() / usual->second.time_s.value() - 1 : 0, 1,
                        compares ? 1 - goal_.cost(*row) / goal_.cost(usual->second) : 1});
    }
    return result;
  }

 private:
  bool has_failed(const Setting& setting) const {
    return runs_.contains(setting) && !std::ranges::all_of(runs_.at(setting), &Measurement::ok);
  }

  bool lacks_reference() const {
    const auto usual = reference();
    return is_live_ && usual && !runs_.contains(*usual);
  }

  bool has_more_to_search() {
    if (!asked_) asked_ = search_->ask();
    return asked_.has_value();
  }

  // Of each setting that has never failed: its first run, or with `skip` = 1 the mean of its later ones.
  Recording rows(std::size_t skip) const {
    std::vector<Measurement> chosen;
    for (const auto& [setting, own] : runs_) {
      if (!has_failed(setting))
        chosen.insert(chosen.end(), own.begin() + skip, skip == 0 ? own.begin() + 1 : own.end());
    }
    for (Measurement& run : chosen) run.device = run.workload = "";
    Recording recording = chosen.empty() ? Recording{} : group_recordings(std::move(chosen)).front();
    recording.default_setting = reference();
    return recording;
  }

  std::vector<Setting> finalists() const {
    if (!is_live_) return {};
    const Recording first = rows(0);
    std::vector<Setting> best;
    for (const Measurement* row : ranked_rows(first, goal_)) {
      if (best.size() < kFinalists && row->setting != first.default_setting) best.push_back(row->setting);
    }
    return best;
  }

  // The reference if it has not run, and then the rounds that the finalists still lack.
  std::vector<Setting> closing_runs() const {
    const auto usual = reference();
    if (lacks_reference()) return {usual.value()};
    std::vector<Setting> meeting = finalists(), rounds;
    if (meeting.size() < 2) return {};
    if (std::ranges::all_of(meeting, [&](const Setting& one) { return runs_.at(one).size() > kFinalRounds; }))
      return {};
    if (usual) meeting.push_back(*usual);
    for (std::size_t round = 0; round < kFinalRounds; ++round) {
      for (const Setting& setting : meeting) {
        if (runs_.at(setting).size() <= round + 1 || setting == usual) rounds.push_back(setting);
      }
      std::ranges::reverse(meeting);
    }
    return rounds;
  }

  Goal goal_;
  bool is_live_;
  bool has_knobs_ = false, only_knobs_ = false, in_finals_ = false;
  std::optional<Setting> default_;
  std::unique_ptr<Search> search_;
  std::optional<Setting> asked_;  // taken from the search, and not yet proposed
  std::map<Setting, std::vector<Measurement>> runs_;
};

}  // namespace

std::unique_ptr<Searcher> make_parameter_searcher(ParameterProblem problem, bool is_live) {
  return std::make_unique<ParameterSearcher>(std::move(problem), is_live);
}

}  // namespace wattune
