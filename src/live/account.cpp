#include "live/account.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

// A bound can say that all the time was lost, which would be an endless slowdown.
constexpr double kLargestLossOfAll = 0.95;

}  // namespace

void Account::charge(Entry entry, const Usage& usage, bool is_work) {
  open_[entry].usage.add(usage);
  (is_work ? work_s_ : idle_s_) += seconds_in(usage.stays);
}

void Account::close(Entry entry) {
  if (const auto closing = open_.extract(entry)) closed_ += closing.mapped().price;
}

void Account::count_as_wait(double seconds) {
  const double moved_s = std::min(seconds, idle_s_);
  idle_s_ -= moved_s;
  wait_s_ += moved_s;
}

Price Account::total() const {
  Price all = closed_;
  for (const auto& [entry, open] : open_) all += open.price;
  return all;
}

double Account::credit_s() const {
  if (!limit_) return INFINITY;
  const double lost_s = total().lost_s.high;
  return *limit_ * (work_s_ + wait_s_ - lost_s) - lost_s - forfeited_s_ - withheld_s_ + excused_s_;
}

double Account::earning(double loss) const { return limit_ ? *limit_ * (1 - loss) - loss : 0; }

bool Account::can_pay(double loss, double seconds) const {
  return loss == 0 || credit_s() + std::min(0.0, earning(loss)) * seconds >= 0;
}

// Idleness that no witness has explained may yet be part of the job, which is then slowed by a smaller share.
Estimate Account::slowdown() const {
  const Estimate lost_s = total().lost_s;
  const auto share = [](double part_s, double all_s) {
    return all_s > 0 ? slowdown_of(std::min(kLargestLossOfAll, part_s / all_s)) : 0;
  };
  const double job_s = work_s_ + wait_s_;
  return {share(lost_s.value, job_s), share(lost_s.low, job_s + idle_s_), share(lost_s.high, job_s)};
}

// Better evidence may lower the debt again, which must not turn into credit.
void Account::excuse_debt(double more_s) {
  if (limit_) excused_s_ = std::clamp(excused_s_ - credit_s(), 0.0, excused_s_ + std::max(0.0, more_s));
}

Estimate Account::rationed_slowdown() const {
  return rationed_s_ > 0 ? slowdown().times(rationed_s_ / (rationed_s_ + chosen_s_)) : Estimate{};
}

Account Account::split_off() const {
  Account part = *this;
  part.closed_ = {total().lost_s, {}};
  part.open_.clear();
  return part;
}

void Account::join(const Account& other) {
  Price both = total();
  both += other.total();
  *this = (other.slowdown().high > slowdown().high ? other : *this).split_off();
  closed_ = {closed_.lost_s, both.saved_j, both.idle_saved_j};
}

void Account::forfeit_credit() {
  if (limit_) forfeited_s_ += std::max(0.0, credit_s());
}

}  // namespace wattune
