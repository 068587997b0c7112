#pragma once

#include <memory>
#include <set>

#include "tune/judge.hpp"
#include "tune/level_watch.hpp"
#include "tune/response_check.hpp"
#include "tune/searcher.hpp"

namespace wattune {

struct TuningProblem {
  enum class Kind {
    replay,  // rows are exact, so the best one tried is the answer
    runs     // the job is run again and again, only to be tuned
  };

  Kind kind = Kind::runs;
  Goal goal;
  std::function<std::unique_ptr<Searcher>()> make_searcher;
  std::optional<std::size_t> most_settings;  // distinct ones, the default included
  std::size_t batch_size = 1;                // how many runs can go at once
  bool starts_cold = false;                  // the first run is no evidence
};

// What to do next.
struct Plan {
  Phase phase = Phase::baseline;
  std::vector<Setting> settings;  // a run at each, in this order unless they run as a batch
  bool on_one_board = false;
};

// Something that the user may want to know.
struct Event {
  enum class Kind { set_aside, rejected };

  Kind kind;
  std::string text;
};

// Tunes a job that can be rerun. It is a state machine with no I/O, clock or thread: a driver asks it what to run, and
// tells it what happened. It measures the default, searches, and confirms the best against the default.
class Controller {
 public:
  explicit Controller(TuningProblem problem);

  // Nothing once the tuning is over. It gives the same until a run is observed.
  std::optional<Plan> next();

  // False if the run is not believed, and will be repeated. Throws if the job fails at the default, or if its runs stop
  // doing the same work.
  bool observe(const TakenRun& taken);

  // Takes up a run of an earlier, unfinished tuning. They come in the order they were taken.
  bool recall(const TakenRun& taken);
  // The runs before and after this are no neighbours in time.
  void interrupt();

  // Says how many more runs there is time for, so that the search ends early enough to confirm what it has.
  void limit_runs(std::size_t runs_left) { runs_left_ = runs_left; }
  // False while there is more to do than there was time for.
  bool finished() const { return !ran_out_of_time_; }

  std::optional<Setting> reference() const { return searcher_->reference(); }
  Verdict verdict() const;
  std::vector<Event> take_events() { return std::exchange(events_, {}); }

  // How many runs a steady job takes in all.
  static std::size_t expected_runs(std::size_t budget);

 private:
  struct Rejected {
    Judge::Decision decision;
    double slowdown;
  };

  // Observing, in controller.cpp.
  bool take(const TakenRun& taken);
  void take_baseline(const TakenRun& taken);
  void end_baseline();
  bool take_failure(const TakenRun& taken);
  bool is_believable(const TakenRun& taken);
  void take_believed(const TakenRun& taken);

  // Deciding, in controller_choices.cpp.
  Judge::Case case_of(const Setting& setting) const;
  double aim_below_limit() const;
  void tell_searcher_the_noise();
  void rule_on_candidate();
  void reject_candidate(const Judge::Ruling& ruling);
  bool may_try(const Setting& setting) const;
  bool is_safer_than_rejected(const Prospect& prospect) const;
  std::optional<Setting> setting_within(double bound) const;
  std::optional<Setting> safe_step() const;
  void choose_candidate();

  // Planning, in controller_runs.cpp.
  std::optional<Plan> plan_runs();
  std::vector<Setting> next_trials();

  TuningProblem problem_;
  std::unique_ptr<Searcher> searcher_;
  Judge judge_;
  LevelWatch levels_;
  ResponseCheck response_;
  std::vector<Event> events_;

  std::optional<Plan> plan_;
  std::optional<std::size_t> runs_left_;
  bool ran_out_of_time_ = false;
  bool is_warm_;
  std::optional<double> cold_busy_s_;
  double default_idle_s_ = 0;
  bool check_default_ = false;  // the last run casts doubt on the job itself
  std::map<Setting, Measurement> exact_rows_;

  std::vector<TakenRun> baseline_;
  bool has_baseline_, dropped_a_stall_ = false;
  Setting as_found_;  // the default, with the clocks that it reached
  std::set<Setting> tried_;
  bool search_is_over_ = false, time_is_fixed_ = false;

  std::optional<Setting> candidate_;  // being confirmed
  std::optional<Setting> confirmed_;
  std::map<Setting, Rejected> rejected_;
  std::vector<Rejection> reasons_;

  // The runs in a row at the last setting.
  struct Stretch {
    Setting setting;
    Phase phase = Phase::warm_up;
    std::size_t runs = 0;
  } stretch_;
};

}  // namespace wattune
