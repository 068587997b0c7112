#include "tune/search/parameter_search.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

namespace wattune::parameter_search_test {

using Program = std::function<Measurement(const Setting&)>;

constexpr Goal kFastest{Objective::time, std::nullopt};

Space space_of(const std::vector<std::string>& parameters) {
  std::vector<Setting> settings;
  std::vector<Parameter> parsed;
  for (const std::string& parameter : parameters) parsed.push_back(parse_parameter(parameter));
  const ParameterGrid grid(parsed);
  for (std::size_t point = 0; point < grid.size(); ++point) settings.push_back(grid.at(point));
  return Space::listing(settings);
}

const Space& tiles() {
  static const Space space = space_of({"x=1..20", "y=1..20", "layout=rows,columns,blocks", "size=7"});
  return space;
}

double number(const Setting& setting, const char* name) { return number_in(setting, name).value(); }

// One second at x=13, y=6, layout=columns.
Measurement bowl(const Setting& setting) {
  const double distance = std::hypot(number(setting, "x") - 13, number(setting, "y") - 6);
  return row_of(setting, 1 + distance / 5 + (setting.at("layout") == Value("columns") ? 0 : 0.5), 100);
}

Recording record(const Space& space, const Program& program, std::size_t stride = 1) {
  Recording recording;
  for (std::size_t point = 0; point < space.size(); point += stride)
    recording.rows.emplace(space.at(point), program(space.at(point)));
  return recording;
}

std::vector<Measurement> trials_of(ParameterProblem problem, const Program& program) {
  const auto search = make_parameter_search(std::move(problem));
  std::vector<Measurement> trials;
  while (const auto setting = search->ask()) search->tell(trials.emplace_back(program(*setting)));
  return trials;
}

std::size_t distinct(const std::vector<Measurement>& trials) {
  std::set<Setting> settings;
  for (const Measurement& trial : trials) settings.insert(trial.setting);
  return settings.size();
}

// The least cost among the trials that took at most `limit_s`, averaged over seeds.
double mean_best(ParameterProblem problem, const Program& program, double limit_s = INFINITY) {
  constexpr int kSeeds = 5;
  double sum = 0;
  for (problem.seed = 0; problem.seed < kSeeds; ++problem.seed) {
    double best = INFINITY;
    for (const Measurement& trial : trials_of(problem, program)) {
      if (trial.ok() && *trial.time_s <= limit_s) best = std::min(best, problem.goal.cost(trial));
    }
    sum += best;
  }
  return sum / kSeeds;
}

TEST(ParameterSearch, GuidedFindsWhatRandomMisses) {
  EXPECT_LT(mean_best({tiles(), kFastest, {}, 35}, bowl), 1.05);
  EXPECT_GT(mean_best({tiles(), kFastest, {}, 35, 0, Strategy::random}, bowl), 1.2);
}

TEST(ParameterSearch, TheSeedDecidesTheTrials) {
  for (const Strategy strategy : {Strategy::guided, Strategy::random}) {
    const auto with = [&](std::uint64_t seed) { return trials_of({tiles(), kFastest, {}, 15, seed, strategy}, bowl); };
    EXPECT_EQ(with(1), with(1));
    EXPECT_NE(with(1), with(2));
    EXPECT_EQ(distinct(with(1)), 15);
  }
}

TEST(ParameterSearch, EveryStrategyEndsWhenTheSpaceDoes) {
  const Space small = space_of({"x=1..5", "y=1..2", "layout=rows,columns"});
  for (const Strategy strategy : {Strategy::guided, Strategy::random, Strategy::exhaustive}) {
    const std::size_t budget = strategy == Strategy::exhaustive ? 1 : 100;
    const auto trials = trials_of({small, kFastest, small.at(7), budget, 0, strategy}, bowl);
    EXPECT_EQ(trials.size(), 20);
    EXPECT_EQ(distinct(trials), 20);
    EXPECT_EQ(trials.front().setting, small.at(7));
    EXPECT_TRUE(trials_of({Space{}, kFastest, {}, 5, 0, strategy}, bowl).empty());
  }
}

TEST(ParameterSearch, TakesAnUnsortedListingWithRepeats) {
  const Space listed = Space::listing({tiles().at(900), tiles().at(3), tiles().at(900), tiles().at(40)});
  const auto trials = trials_of({listed, kFastest, {}, 3}, bowl);
  EXPECT_EQ(trials.size(), 3);
  EXPECT_EQ(distinct(trials), 3);
}

TEST(ParameterSearch, ADefaultOutsideTheSpaceComesFirstAndCounts) {
  const Setting outside = parse_setting("x=0,y=0,layout=rows,size=7");
  const auto trials = trials_of({tiles(), kFastest, outside, 10}, bowl);
  EXPECT_EQ(trials.front().setting, outside);
  EXPECT_EQ(trials.size(), 10);
}

TEST(ParameterSearch, ResumesAndHandsOutBatches) {
  auto trials = trials_of({tiles(), kFastest, tiles().at(0), 12}, bowl);
  const auto search = make_parameter_search({tiles(), kFastest, tiles().at(0), 30});
  for (const Measurement& trial : trials) search->tell(trial);
  search->tell(trials.back());
  while (const auto setting = search->ask()) trials.push_back(bowl(*setting));
  EXPECT_EQ(trials.size(), 30);
  EXPECT_EQ(distinct(trials), 30);
}

TEST(ParameterSearch, LearnsWhereTrialsFail) {
  const Program fragile = [](const Setting& setting) {
    return number(setting, "y") > 8 ? Measurement{.setting = setting, .status = Status::crashed} : bowl(setting);
  };
  EXPECT_LT(mean_best({tiles(), kFastest, {}, 40}, fragile), 1.1);
  // Random trials would fail 24 times.
  EXPECT_GT(std::ranges::count_if(trials_of({tiles(), kFastest, {}, 40}, fragile), &Measurement::ok), 26);
}

TEST(ParameterSearch, GoesOnWhenNothingWorks) {
  const Program broken = [](const Setting& setting) { return Measurement{.setting = setting, .time_s = NAN}; };
  EXPECT_EQ(distinct(trials_of({tiles(), Goal{}, tiles().at(0), 20}, broken)), 20);
}

TEST(ParameterSearch, SeeksTheLeastEnergyWithinTheSlowdownLimit) {
  const Space space = space_of({"core_mhz=500..1500:25", "x=1..20"});
  const Program program = [](const Setting& setting) {
    const double clock = number(setting, kCoreMhz) / 1500;
    return row_of(setting, (1 + std::abs(number(setting, "x") - 13) / 20) / clock, 100 * std::pow(clock, 3));
  };
  const Setting usual = parse_setting("core_mhz=1500,x=13");
  const auto energy_at = [&](const char* setting) { return *program(parse_setting(setting)).energy_j; };
  for (const auto& default_setting : {std::optional(usual), std::optional<Setting>()}) {
    EXPECT_LT(mean_best({space, {Objective::energy, 0.26}, default_setting, 40}, program, 1.26),
              1.05 * energy_at("core_mhz=1200,x=13"));
  }
  EXPECT_LT(mean_best({space, {Objective::energy, std::nullopt}, usual, 40}, program),
            1.05 * energy_at("core_mhz=500,x=13"));
}

TEST(ParameterSearch, APriorSavesTrialsEvenIfSparseAndOfAnotherSpace) {
  const Program without_energy = [](const Setting& setting) {
    return Measurement{.setting = setting, .time_s = *bowl(setting).time_s * 3};
  };
  const Space other = space_of({"x=0..30:2", "y=1..12", "layout=rows,columns,strips", "size=9", "extra=1"});
  ParameterProblem problem{tiles(), {Objective::energy, std::nullopt}, {}, 8};
  EXPECT_GT(mean_best(problem, bowl), 150);
  problem.prior = {Recording{}, record(other, without_energy, 7)};
  EXPECT_LT(mean_best(problem, bowl), 125);
}

TEST(ParameterSearch, APriorsKnobsCountAsSharesOfTheirHighest) {
  const auto best_at = [](double mhz) {
    return [=](const Setting& setting) { return row_of(setting, 1000 + std::abs(number(setting, kCoreMhz) - mhz), 1); };
  };
  ParameterProblem problem{space_of({"core_mhz=400..2000:100"}), kFastest, {}, 1};
  problem.prior = {record(space_of({"core_mhz=200..1000:50"}), best_at(700))};
  EXPECT_EQ(trials_of(problem, best_at(1400)).front().setting, parse_setting("core_mhz=1400"));
}

TEST(ParameterSearch, StartsAtAPriorsOnlySetting) {
  const Space lone = space_of({"x=16", "y=4", "layout=rows", "size=7"});
  const auto trials = trials_of({tiles(), kFastest, {}, 3, 0, Strategy::guided, {record(lone, bowl)}}, bowl);
  EXPECT_EQ(trials.front().setting, lone.at(0));
}

TEST(ParameterSearch, RecoversFromAMisleadingPrior) {
  const Program opposite = [](const Setting& setting) { return row_of(setting, 1 / *bowl(setting).time_s, 100); };
  const Program elsewhere = [](const Setting& setting) {
    return row_of(setting, 1 + std::hypot(number(setting, "x") - 2, number(setting, "y") - 18), 100);
  };
  for (const Program& other : {opposite, elsewhere})
    EXPECT_LT(mean_best({tiles(), kFastest, {}, 45, 0, Strategy::guided, {record(tiles(), other)}}, bowl), 1.1);
}

TEST(ParameterSearch, OutlastsTheModelsSize) {
  const auto trials = trials_of({tiles(), kFastest, {}, 200}, bowl);
  EXPECT_EQ(distinct(trials), 200);
  EXPECT_EQ(std::ranges::min(trials, {}, &Measurement::time_s).time_s, 1);
}

}  // namespace wattune::parameter_search_test
