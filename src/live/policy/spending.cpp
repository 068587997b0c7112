#include "live/policy/spending.hpp"

#include <algorithm>

namespace wattune {
namespace {

constexpr double kPriceStep = 1.2;

const Offer& best_at(double price, const Offers& offers) {
  return *std::ranges::min_element(offers, {}, [&](const Offer& offer) { return offer.cost + price * offer.loss; });
}

}  // namespace

Allotment allot(const Offers& present, const std::vector<Offers>& others, const Means& means) {
  double others_earning = 0, kept_s = 0;
  const auto can_afford = [&](const Offer& offer) {
    const double spare_s = means.credit_s - std::max(offer.reserve_s, kept_s);
    return offer.earning + others_earning + spare_s / means.horizon_s >= 0;
  };
  double price = means.least_price;
  bool can_give_up_more = false;
  for (;; price *= kPriceStep) {
    others_earning = means.earning, kept_s = means.kept_s;
    can_give_up_more = false;
    for (const Offers& offers : others) {
      const Offer& offer = best_at(price, offers);
      others_earning += offer.earning;
      kept_s = std::max(kept_s, offer.reserve_s + offer.visit_s);
      can_give_up_more = can_give_up_more || offer.loss > 0;
    }
    if (!can_give_up_more || can_afford(best_at(price, present))) break;
  }
  Offers affordable{present.front()};
  std::ranges::copy_if(present, std::back_inserter(affordable),
                       [&](const Offer& offer) { return offer.reserve_s <= means.credit_s && can_afford(offer); });
  // Work that has had to give up everything may still be worth saving up for, so this gets only what is worth as much.
  const Rung rung =
      best_at(can_give_up_more ? means.least_price : std::max(means.least_price, price / kPriceStep), affordable).rung;
  return {rung, rung != best_at(means.least_price, present).rung};
}

}  // namespace wattune
