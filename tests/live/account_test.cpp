#include "live/account.hpp"

#include <gtest/gtest.h>

namespace wattune {
namespace {

Account account_with(double work_s, const Estimate& lost_s, double saved_j = 0) {
  Account account(0.05);
  account.charge(0, {{{kDefaultRung, work_s}}}, true);
  account.reprice(0, {lost_s, {saved_j, saved_j, saved_j}});
  return account;
}

TEST(Account, HasNoCreditLeftExactlyAtTheLimitOfItsUpperBound) {
  const Account account = account_with(105, {3, 1, 5});
  EXPECT_NEAR(account.credit_s(), 0, 1e-9);
  EXPECT_NEAR(account.slowdown().high, 0.05, 1e-9);
  EXPECT_TRUE(account.can_pay(loss_of(0.049), 1000));
  EXPECT_FALSE(account.can_pay(loss_of(0.051), 1));
}

TEST(Account, PaysForALargeLossOnlyWhileTheLimitWouldStillHold) {
  const Account account = account_with(100, {});
  // After s seconds at half speed, the job has done 100 + s/2 seconds' work, which allows s = 10.53.
  EXPECT_TRUE(account.can_pay(0.5, 10.5));
  EXPECT_FALSE(account.can_pay(0.5, 10.6));
}

TEST(Account, IdlenessEarnsNothingUntilItIsShownToBePartOfTheSteps) {
  Account account = account_with(100, {});
  account.charge(1, {{{kDefaultRung, 900}}}, false);
  EXPECT_DOUBLE_EQ(account.credit_s(), 5);
  account.count_as_wait(100);
  EXPECT_DOUBLE_EQ(account.credit_s(), 10);
}

TEST(Account, AClosedEntryKeepsItsPrice) {
  Account account = account_with(100, {8, 8, 8});
  account.close(0);
  account.reprice(0, {});
  EXPECT_EQ(account.total().lost_s.high, 8);
}

TEST(Account, JoiningKeepsTheLargerDebtAndBothSavings) {
  Account account = account_with(100, {1, 1, 1}, 30);
  account.join(account_with(100, {4, 4, 4}, 12));
  EXPECT_EQ(account.total().lost_s.high, 4);
  EXPECT_EQ(account.total().saved_j.value, 42);
}

}  // namespace
}  // namespace wattune
