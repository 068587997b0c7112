#pragma once

#include <array>
#include <memory>
#include <set>

#include "tune/judge.hpp"
#include "tune/ledger.hpp"
#include "tune/level_watch.hpp"
#include "tune/response_check.hpp"
#include "tune/searcher.hpp"

namespace wattune {

struct TuningProblem {
  enum class Kind {
    replay,  // rows are exact, so the best one tried is the answer
    runs,    // the job is run again and again, only to be tuned
    live,    // the job runs once and for its own sake, so the limit covers the tuning too
    watched  // a live job for which no one setting is wanted, so that all of its limit can be spent
  };

  Kind kind = Kind::runs;
  Goal goal;
  // A live job is searched afresh when its work changes.
  std::function<std::unique_ptr<Searcher>()> make_searcher;
  std::optional<std::size_t> most_settings;  // distinct ones, the default included
  std::size_t batch_size = 1;                // how many runs can go at once
  bool starts_cold = false;                  // the first run is no evidence
  std::optional<Setting> earlier_best;       // where a live job starts from
  // For a watched job that is not to be tried on: others may be tuning parts of it, or a change may be costly. After
  // its baseline, it stays for good at the step that needs no evidence.
  bool takes_only_safe_steps = false;
};

// What to do next.
struct Plan {
  Phase phase = Phase::baseline;
  std::vector<Setting> settings;  // a window at each, in this order unless they run as a batch
  bool on_one_board = false;
  // Only in a live job: how long the window should be, and the time for a unit of work above which it may be cut short.
  double seconds = 0;
  std::optional<double> cut_above_s;
};

// Something that the user may want to know.
struct Event {
  enum class Kind { set_aside, rejected, confirmed, work_changed };

  Kind kind;
  std::string text;
};

// The tuning engine: a state machine with no I/O, clock or thread. A driver asks it what to hold, and tells it what
// happened. It measures the default, searches, confirms the best against the default and, in a live job, holds that
// while it goes on checking.
class Controller {
 public:
  explicit Controller(TuningProblem problem);

  // Nothing once the tuning is over, which a live one never is. It gives the same until a window is observed.
  std::optional<Plan> next();

  // False if the window is not believed, and will be repeated. Throws if the job fails at the default, or if its runs
  // stop doing the same work.
  bool observe(const Window& window);

  // Takes up a window of an earlier, unfinished tuning. They come in the order they were taken.
  bool recall(const Window& window);
  // The windows before and after this are no neighbours in time.
  void interrupt();

  // Says how many more runs there is time for, so that the search ends early enough to confirm what it has.
  void limit_runs(std::size_t runs_left) { runs_left_ = runs_left; }
  // False while there is more to do than there was time for.
  bool finished() const { return !ran_out_of_time_; }

  // Counts time that a live job spent at the default outside any window.
  void credit(double seconds);

  // For a live job that works on while its work cannot be counted. The time is charged at the worst that the setting
  // could do. Gives a setting that is safe for as long as that lasts.
  Setting pass_uncounted(const Setting& setting, double seconds, double joules);
  Setting safe_setting() const { return safe_step().value_or(reference().value()); }
  // Work is counted in another way from now on, so earlier windows cannot be compared with later ones.
  void change_signal();

  // For a live job: nothing is being tried, and what is held has been confirmed.
  bool is_settled() const;
  bool has_confirmed() const { return held_is_confirmed_ && held_.has_value(); }

  // For a live job: a search has ended, even if a still better setting is being looked into.
  bool has_result() const {
    return (!is_watched() && is_settled()) || (has_confirmed() && epoch_->search_is_over && !held_is_safe_step_);
  }

  std::optional<Setting> reference() const { return epoch_->searcher->reference(); }
  Verdict verdict() const;
  const Ledger& ledger() const { return ledger_; }
  std::vector<Event> take_events() { return std::exchange(events_, {}); }

  // How many runs a steady job takes in all.
  static std::size_t expected_runs(std::size_t budget);

 private:
  struct Rejected {
    Judge::Decision decision;
    double slowdown;
  };

  // What is learned about one kind of work. A live job starts a new one when its work changes.
  struct Epoch {
    std::unique_ptr<Searcher> searcher;
    Judge judge;
    LevelWatch levels;
    ResponseCheck response;
    std::optional<Window> showed_change;  // the last one before this epoch
    std::vector<Window> baseline;
    bool has_baseline = false, dropped_a_stall = false;
    Setting as_found;  // the default, with the clocks that it reached
    std::set<Setting> tried;
    bool search_is_over = false;
    std::map<Setting, Rejected> rejected;
    std::vector<Rejection> reasons;
    // The least bound of a setting that measured so close to the limit that its proof would take long.
    std::optional<double> close_call_bound;
    // For each candidate, its undecided blocks in a row that showed a gain within the limit.
    std::map<Setting, std::size_t> promising_blocks;
    double age_s = 0, experiments_s = 0, reviewed_at_s = 0, default_seen_at_s = 0;
  };

  // Observing, in controller.cpp.
  void begin_epoch();
  bool is_watched() const { return problem_.kind == TuningProblem::Kind::watched; }
  bool is_live() const { return problem_.kind == TuningProblem::Kind::live || is_watched(); }
  bool take(const Window& window);
  void take_baseline(const Window& window);
  void end_baseline();
  bool take_failure(const Window& window);
  bool is_believable(const Window& window);
  void take_believed(const Window& window);
  void charge(const Window& window);
  void revalue(const Setting& setting);

  // Deciding, in controller_choices.cpp.
  Judge::Case case_of(const Setting& setting) const;
  double worst_slowdown(const Setting& setting) const;
  double worst_charge(const Setting& setting) const;
  double aim_below_limit() const;
  void tell_searcher_the_noise();
  void rule_on(const Setting& setting, double stretch_s);
  void reject(const Setting& setting, const Judge::Ruling& ruling);
  bool may_try(const Setting& setting) const;
  bool is_safer_than_rejected(const Prospect& prospect) const;
  std::optional<Setting> setting_within(double bound) const;
  std::optional<Setting> safe_step() const;
  void choose_challenger();

  // Planning, in controller_runs.cpp and controller_live.cpp.
  std::optional<Plan> plan_runs();
  std::vector<Setting> next_trials();
  void take_change(const Setting& setting);
  void start_again(const Setting& setting, double doubtful_s);
  void begin_live_search();
  Plan plan_live();
  std::optional<Plan> live_window(Phase phase, const Setting& setting, double seconds, double kept_s = 0) const;
  std::optional<Plan> continue_stretch() const;
  double window_s() const;
  bool wants_to_search() const;
  bool may_experiment() const;
  double reserve_s(const Setting& setting, double stretch_s, double unseen) const;

  // Planning for a watched job, in controller_watched.cpp.
  Plan plan_watched();
  double longest_watched_stretch_s() const;
  std::optional<Plan> watched_window(const Setting& setting) const;
  std::optional<Setting> steer();

  TuningProblem problem_;
  std::optional<Epoch> epoch_;
  Ledger ledger_;
  std::vector<Event> events_;

  std::optional<Plan> plan_;
  std::optional<std::size_t> runs_left_;
  bool ran_out_of_time_ = false;
  bool is_warm_;
  std::optional<double> cold_busy_s_;
  bool check_default_ = false;  // the last run casts doubt on the job itself
  std::map<Setting, Measurement> exact_rows_;

  std::optional<Setting> held_;  // the best so far other than the default
  bool held_is_confirmed_ = false, held_is_safe_step_ = true;
  std::optional<Setting> challenger_;  // being confirmed
  bool time_is_fixed_ = false;

  // The windows in a row at the last setting.
  struct Stretch {
    Setting setting;
    Phase phase = Phase::warm_up;
    std::size_t windows = 0;
    double seconds = 0;
  } stretch_;
  // Two odd windows show a change, which may have begun in the one before them.
  std::array<Window, 3> latest_;
  double step_s_ = 0, shortest_window_s_ = 0, overhead_s_ = 0;
};

}  // namespace wattune
