#pragma once

#include <map>

#include "base/setting.hpp"
#include "tune/judge.hpp"

namespace wattune {

// The slowdown spent so far in a live job, trials included. Time at the default earns credit and time above the limit
// spends it, so the job is within its limit whenever it ends.
class Ledger {
 public:
  explicit Ledger(std::optional<double> limit) : limit_(limit) {}

  void charge(const Setting& setting, double seconds, double joules = 0);
  // Time that no later measurement can say anything about.
  void charge_unmeasured(double seconds, double joules, double worst_slowdown);
  // What the setting is now believed to cost. It applies to all the time in the setting's open account.
  void revalue(const Setting& setting, const Judge::Guess& guess);

  // The work has changed, so what is learned from now on says nothing of the time before. The last `doubtful_s` at this
  // setting may already have been the new work. They stay open, and count at the worst until they are revalued.
  void close_accounts(const Setting& setting, double doubtful_s, double worst_slowdown);

  // How long the job can run this much slower and still be within the limit, keeping `reserve_s` of the credit.
  double affordable_s(double slowdown, double reserve_s = 0) const;
  // The seconds by which the job is ahead of its limit. It takes every slowdown at its upper bound.
  double credit_s() const;
  double slowdown_at_most(const Setting& setting) const;

  // Best estimates for the whole job so far.
  double slowdown() const;
  double energy_saving() const;
  // The same as amounts, which can be set against a run that also idled.
  Estimate extra_s() const { return totals().extra_s; }
  Estimate saved_j() const { return totals().saved_j; }

  double seconds_at(const Setting& setting) const;

  std::vector<Setting> open_settings() const;

 private:
  struct Account {
    double seconds = 0, joules = 0;
    Judge::Guess guess;
  };

  // With what the same work would have taken at the default.
  struct Totals {
    double seconds = 0, default_at_least_s = 0, joules = 0;
    Estimate extra_s, saved_j;

    void add(const Account& account);
  };

  Totals totals() const;

  std::optional<double> limit_;
  std::map<Setting, Account> open_;
  Totals closed_;
};

}  // namespace wattune
