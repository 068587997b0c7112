// Shares a job's limit out among its kinds of work and its rests, so that it is spent where it saves most.
#pragma once

#include "live/ladder.hpp"

namespace wattune {

// What one rung would do for one part of a job. The first three figures are for each second of all the job's work.
struct Offer {
  Rung rung = kDefaultRung;
  double cost = 0;  // by the goal, as a share of the job's cost at the default
  double loss = 0, earning = 0;
  double reserve_s = 0;  // the credit without which the account refuses it
  double visit_s = 0;    // the credit that it uses up each time that this part comes round
};
// The default's comes first.
using Offers = std::vector<Offer>;

struct Means {
  double credit_s = 0, kept_s = 0;  // the second is the part of it that is needed for something else
  double horizon_s = 0;             // the rest is spent, or the debt repaid, over this long
  double earning = 0;               // of the time for which there are no offers
  double least_price = 0;           // a second of loss has to lower the cost by this much
};

struct Allotment {
  Rung rung = kDefaultRung;
  bool wants_more = false;  // it is the limit that keeps it from a better rung
};

// The price of loss rises until the job can afford what all its parts would then take. The present part gets the best
// that the others leave.
Allotment allot(const Offers& present, const std::vector<Offers>& others, const Means& means);

}  // namespace wattune
