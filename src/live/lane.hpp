#pragma once

#include <list>

#include "base/goal.hpp"
#include "live/idleness.hpp"
#include "live/window_cutter.hpp"
#include "live/work_kind.hpp"
#include "live/work_mix.hpp"

namespace wattune {

// The GPUs of one job, with their account. They move together, since one that is slowed may hold up the others. All of
// a command's GPUs start in one lane, and part only once dips have shown that they do not wait for each other.
class Lane {
 public:
  static constexpr std::size_t kMostKinds = 12;

  // `gpus` are numbers among the command's.
  Lane(const Card& card, const Goal& goal, std::vector<std::size_t> gpus, Account account, double start_s);

  WindowCutter& cutter() { return cutter_; }
  const WindowCutter& cutter() const { return cutter_; }
  void recall(std::vector<Lesson> lessons) { lessons_ = std::move(lessons); }
  // Recognises the work, learns from it, and charges the window.
  void take(Window window);

  // The GPUs that have been shown to have a job of their own, if there are others.
  std::vector<std::size_t> independent_gpus() const;
  // The counters that the present work on these of its GPUs is judged by.
  std::vector<Source> counters_of(const std::vector<std::size_t>& gpus) const;
  // For a lane that is about to give way to others.
  Account close_account();
  // The GPU that waits most, wherever it is, works for only this share of each step.
  void use_slack(double least_share);
  // Whether the last window showed other GPUs waiting than did at first. If that goes on, the work is learned afresh.
  void check_slack(bool has_moved);

  // A power budget decides its clock at present, and has left nothing of the limit to spend.
  bool is_rationed() const;
  // What a clock costs it would be known better if a power budget let it run at its default for a moment.
  bool lacks_a_look() const;
  // The share of its time that the present work probably loses at each clock, the highest first. Empty for unknown
  // work.
  std::vector<std::pair<double, double>> losses_by_clock() const;

  // Null while the work is not recognised.
  const WorkKind* kind() const { return kind_; }
  // The kind that has run longest.
  const WorkKind* main_kind() const;
  const std::list<WorkKind>& kinds() const { return kinds_; }
  const Idleness& idleness() const { return idleness_; }
  WorkMix::Part part_of(const WorkKind& kind) const { return mix_.of(kind.id()); }
  WorkMix::Part rests() const;
  // For how long the present kind has run without a break.
  double run_s() const { return last_.end_s - run_start_s_; }
  // The highest clock that any work reaches at the default.
  double highest_mhz() const { return unthrottled_mhz_.value_or(card_->ladder.mhz(kDefaultRung)); }
  void see_unthrottled(double mhz) { unthrottled_mhz_ = std::max(mhz, unthrottled_mhz_.value_or(0)); }

  const std::vector<std::size_t>& gpus() const { return gpus_; }
  const Account& account() const { return account_; }
  const Window& last_window() const { return last_; }

 private:
  // The window in which a kind of work ended.
  struct Change {
    Window window;
    Account::Entry kind;
    bool came_at_once;  // the clock had only just been lowered
    Signature before;
    Estimate lost_s;   // if it had all been that kind
    double settled_s;  // the start of the last window after it in which no work could have been recognised yet
  };

  // The latest run of one kind of work, and its last steady window below the default.
  struct LowRun {
    Account::Entry kind = 0;
    Usage work;
    std::optional<Window> window;
  };

  void follow_kind(const Window& window);
  std::vector<const WorkKind*> look_alikes_in(const Window& window) const;
  bool charge_as_look_alike(const Window& window);
  WorkKind* recognise(const Window& window);
  WorkKind* add_kind(const Window& window);
  void forget(WorkKind& kind);
  void learn_scatter(const Window& window);
  Signature tolerance() const;
  void look_for_slack();
  void reprice(const WorkKind& kind);
  void end_run(const Window& window);
  void look_back_from(const WorkKind& next);
  bool keeps_failing(const WorkKind& next);
  void explain_change_to(WorkKind& next);
  std::vector<std::size_t> gpus_where(const Witness& witness, Challenge::Verdict verdict) const;
  void note_joined_gpus();
  bool has_held_up_nobody() const;
  void keep_credit_apart(const Window& window, double gained_s);
  void charge_unrecognised(const Usage& work, const std::optional<Shortage>& shortage);
  void charge_shortage(const Window& window, double credit_before_s);
  void charge_idleness(const Window& window);
  void close_entries();

  const Card* card_;
  Goal goal_;
  std::vector<std::size_t> gpus_;
  Account account_;
  std::vector<double> earned_without_s_;  // for each GPU: the credit that the others have gained while it was idle
  WindowCutter cutter_;
  std::optional<double> unthrottled_mhz_;

  std::vector<Lesson> lessons_;
  std::list<WorkKind> kinds_;
  WorkKind* kind_ = nullptr;
  Account::Entry next_id_;
  Window last_;
  std::optional<Change> change_;
  LowRun run_;
  // Pairs of kinds whose second has ever come after the first. At a low clock, that may go on unseen.
  std::set<std::pair<Account::Entry, Account::Entry>> successions_;
  std::set<std::pair<std::size_t, std::size_t>> joined_;  // pairs of GPUs whose dips have slowed the same witness
  int false_starts_ = 0, moved_slacks_ = 0;               // in a row
  double run_start_s_, start_s_, working_j_ = 0;
  int hours_ = 0;
  // Between neighbouring windows at one clock.
  std::deque<double> power_steps_, memory_steps_;
  Idleness idleness_;
  WorkMix mix_;
};

}  // namespace wattune
