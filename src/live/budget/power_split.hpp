#pragma once

#include <functional>
#include <vector>

namespace wattune {

// What one GPU asks of a power budget.
struct Demand {
  double lowest_w = 0, found_w = 0;
  // The watts with which its job would lose no more than this share of its time. They do not rise with the loss.
  std::function<double(double loss)> watts_for;
  // Watts that nobody needs go to those of the first turn, and what those cannot take to the next.
  int turn = 0;
};

struct PowerSplit {
  std::vector<double> shares_w;
  double loss = 0;  // of the job that suffers most
};

// The shares at which the slowest job is fastest. The budget covers the lowest limits.
PowerSplit split_power(double budget_w, const std::vector<Demand>& demands);

// The loss of the job that suffers most with these shares.
double worst_loss_with(const std::vector<double>& shares_w, const std::vector<Demand>& demands);

}  // namespace wattune
