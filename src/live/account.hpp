#pragma once

#include <map>

#include "base/estimate.hpp"
#include "live/window.hpp"

namespace wattune {

// What some time has cost the job and saved, against the default.
struct Price {
  Estimate lost_s, saved_j;
  Estimate idle_saved_j;  // the part of the saving that was made while the GPUs were idle

  void operator+=(const Price& more) {
    lost_s += more.lost_s, saved_j += more.saved_j, idle_saved_j += more.idle_saved_j;
  }
};

// The slowdown that one job has spent on its GPUs. It lasts as long as the job, and every second is entered once: as
// work, as a wait within the work, or as idleness, which earns nothing.
class Account {
 public:
  using Entry = std::size_t;

  explicit Account(std::optional<double> limit) : limit_(limit) {}

  // A new limit holds for all of the job, its past included.
  void keep_to(std::optional<double> limit) { limit_ = limit; }

  // Adds time to an entry. While that is open, better evidence may change its price.
  void charge(Entry entry, const Usage& usage, bool is_work);
  const Usage& usage_of(Entry entry) { return open_[entry].usage; }
  void reprice(Entry entry, const Price& price) { open_[entry].price = price; }
  // From now on, nothing changes what that time has cost.
  void close(Entry entry);

  // For time that turns out to have been other work than it was entered as.
  void correct(const Estimate& more_lost_s) { closed_.lost_s += more_lost_s; }
  // For a price that belongs to no entry.
  void add(const Price& price) { closed_ += price; }
  // Idle time that has been entered turns out to have been part of the job's steps.
  void count_as_wait(double seconds);

  // The seconds by which the job is ahead of its limit, with every loss taken at its upper bound.
  double credit_s() const;
  // What a second of work with this loss adds to the credit. It is negative above the limit.
  double earning(double loss) const;
  // Whether the job would still be within its limit after working at this loss for so long.
  bool can_pay(double loss, double seconds) const;

  // By how much the clock has been lowered, in seconds at the worst case: by the tuner's choice, and by a power budget.
  void note_causes(double chosen_s, double rationed_s) { chosen_s_ += chosen_s, rationed_s_ += rationed_s; }
  // A power budget comes before the limit, so the job need not repay a debt of up to this much more.
  void excuse_debt(double more_s);
  // The part of the slowdown that a power budget has caused.
  Estimate rationed_slowdown() const;

  // For the whole job so far.
  Price total() const;
  Estimate slowdown() const;
  double work_s() const { return work_s_; }
  double wait_s() const { return wait_s_; }

  // The account of GPUs that turn out to have a job of their own. They keep the history, but not its energy.
  Account split_off() const;
  // Takes over what other GPUs have saved. Of the two histories, the one with the larger slowdown stays.
  void join(const Account& other);
  // For a GPU that has just joined, and must not be slowed on the strength of what others have earned.
  void forfeit_credit();
  // So much of the credit was earned while a GPU that now works was idle. That GPU may have a job of its own.
  void withhold(double seconds) { withheld_s_ = seconds; }
  double withheld_s() const { return withheld_s_; }

 private:
  struct Open {
    Usage usage;
    Price price;
  };

  std::optional<double> limit_;
  std::map<Entry, Open> open_;
  Price closed_;
  double work_s_ = 0, wait_s_ = 0, idle_s_ = 0, forfeited_s_ = 0, withheld_s_ = 0;
  double chosen_s_ = 0, rationed_s_ = 0, excused_s_ = 0;
};

}  // namespace wattune
