#pragma once

#include <list>

#include "base/goal.hpp"
#include "live/window_cutter.hpp"
#include "live/work_kind.hpp"

namespace wattune {

// The GPUs of one job, with their account. They move together, since one that is slowed may hold up the others. All of
// a command's GPUs start in one lane, and part only once dips have shown that they do not wait for each other.
class Lane {
 public:
  static constexpr std::size_t kMostKinds = 12;

  // `gpus` are numbers among the command's.
  Lane(const Card& card, const Goal& goal, std::vector<std::size_t> gpus, Account account, double start_s);

  WindowCutter& cutter() { return cutter_; }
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

  // Null while the work is not recognised.
  const WorkKind* kind() const { return kind_; }
  // The kind that has run longest.
  const WorkKind* main_kind() const;
  // For how long the present kind has run without a break.
  double run_s() const { return last_.end_s - run_start_s_; }
  // The clock that the present work would reach at the default. For unknown work it is the highest.
  double default_mhz() const { return kind_ != nullptr ? kind_->default_mhz() : highest_mhz(); }
  double highest_mhz() const { return unthrottled_mhz_.value_or(card_->ladder.mhz(kDefaultRung)); }
  void see_unthrottled(double mhz) { unthrottled_mhz_ = std::max(mhz, unthrottled_mhz_.value_or(0)); }

  const std::vector<std::size_t>& gpus() const { return gpus_; }
  const Account& account() const { return account_; }
  const Window& last_window() const { return last_; }

 private:
  WorkKind* recognise(const Window& window);
  WorkKind* add_kind(const Window& window);
  void forget(WorkKind& kind);
  void learn_scatter(const Window& window);
  Signature tolerance() const;
  void look_for_slack();
  void reprice(const WorkKind& kind);
  void charge_unrecognised(const Usage& work);
  void charge_idleness(const Window& window);
  void close_entries();

  const Card* card_;
  Goal goal_;
  std::vector<std::size_t> gpus_;
  Account account_;
  WindowCutter cutter_;
  std::optional<double> unthrottled_mhz_;

  std::list<WorkKind> kinds_;
  WorkKind* kind_ = nullptr;
  Account::Entry next_id_;
  Window last_;
  double run_start_s_, closed_at_s_;
  // Between neighbouring windows at one clock.
  std::deque<double> power_steps_, memory_steps_;
  std::optional<Response> idle_power_;
};

}  // namespace wattune
