#include "tune/ledger.hpp"

#include <cmath>

namespace wattune {

void Ledger::Totals::add(const Account& account) {
  seconds += account.seconds;
  joules += account.joules;
  const Judge::Guess& guess = account.guess;
  default_at_least_s += account.seconds / (1 + guess.slowdown_at_most);
  for (const auto end : {&Estimate::value, &Estimate::low, &Estimate::high}) {
    extra_s.*end += account.seconds * guess.slowdown.*end / (1 + guess.slowdown.*end);
    saved_j.*end += account.joules * guess.energy_saving.*end / (1 - guess.energy_saving.*end);
  }
}

void Ledger::charge(const Setting& setting, double seconds, double joules) {
  open_[setting].seconds += seconds;
  open_[setting].joules += joules;
}

void Ledger::charge_unmeasured(double seconds, double joules, double worst_slowdown) {
  closed_.add({seconds, joules, Judge::Guess::unmeasured(worst_slowdown)});
}

void Ledger::revalue(const Setting& setting, const Judge::Guess& guess) { open_[setting].guess = guess; }

void Ledger::close_accounts(const Setting& setting, double doubtful_s, double worst_slowdown) {
  Account& account = open_[setting];
  const double share = doubtful_s < account.seconds ? doubtful_s / account.seconds : 1;
  Account doubtful{share * account.seconds, share * account.joules, account.guess};
  doubtful.guess.slowdown_at_most = std::max(worst_slowdown, account.guess.slowdown_at_most);
  doubtful.guess.slowdown.high = std::max(worst_slowdown, account.guess.slowdown.high);
  account.seconds -= doubtful.seconds;
  account.joules -= doubtful.joules;
  closed_ = totals();
  open_ = {{setting, doubtful}};
}

Ledger::Totals Ledger::totals() const {
  Totals all = closed_;
  for (const auto& [setting, account] : open_) all.add(account);
  return all;
}

double Ledger::credit_s() const {
  const Totals all = totals();
  return limit_ ? (1 + *limit_) * all.default_at_least_s - all.seconds : INFINITY;
}

double Ledger::affordable_s(double slowdown, double reserve_s) const {
  const double spare_s = credit_s() - reserve_s;
  if (spare_s < 0) return 0;
  return limit_ && slowdown > *limit_ ? spare_s * (1 + slowdown) / (slowdown - *limit_) : INFINITY;
}

double Ledger::slowdown_at_most(const Setting& setting) const {
  const auto found = open_.find(setting);
  return found == open_.end() ? 0 : found->second.guess.slowdown_at_most;
}

double Ledger::slowdown() const {
  const Totals all = totals();
  return all.seconds > 0 ? all.extra_s.value / (all.seconds - all.extra_s.value) : 0;
}

double Ledger::energy_saving() const {
  const Totals all = totals();
  return all.joules > 0 ? all.saved_j.value / (all.joules + all.saved_j.value) : 0;
}

double Ledger::seconds_at(const Setting& setting) const {
  const auto found = open_.find(setting);
  return found == open_.end() ? 0 : found->second.seconds;
}

std::vector<Setting> Ledger::open_settings() const {
  std::vector<Setting> settings;
  for (const auto& [setting, account] : open_) settings.push_back(setting);
  return settings;
}

}  // namespace wattune
