#include "live/policy/pace_policy.hpp"

#include <cmath>

#include "base/statistics.hpp"

namespace wattune {
namespace {

// Each of these trades saving against saving. The limit depends on none of them.
struct PaceRules {
  // New work runs at the default for this many windows, which show how its witnesses scatter and pay for a dip.
  double baseline_windows = 4.5;
  // Credit is spent, and debt repaid, over this share of the job's age and no sooner than in this time.
  double horizon_share = 0.1, shortest_horizon_s = 8;
  // A lower rung has to save this much for each point of loss, or the credit is better kept.
  double price_of_loss = 0.15;
  // Sensors learn nothing while the rung moves, so it is kept for this share of the work's age, up to this long.
  double holding_share = 0.04, longest_hold_s = 30;
  // A dip is long enough to span several ticks, even on a card that is slow to change its clock.
  double shortest_dip_s = 0.55;
  // Beyond the first, dips may use this share of what the work has earned.
  double dip_share = 0.1;
  // A challenge is repeated when the work has grown this many times as old. Where little can come of it, it waits
  // for this age too.
  double repeat_growth = 4, late_repeat_s = 900;
  // A look spans this many of its witness's intervals.
  double shortest_look_s = 0.8, intervals_in_look = 3;
  // The share of the time that goes to looks, which grows with the witness's noise.
  double look_factor = 1.5, least_look_share = 0.015, most_look_share = 0.3;
};
constexpr PaceRules kRules;

// Where the user sets no limit, or a wide one, losses of about this size still have to be told apart.
constexpr double kLargestScale = 0.1;

// A witness grows sharper while a rung is held, so only half of its doubt is expected to be charged.
double expected_charge(const Estimate& loss) { return (loss.value + loss.high) / 2; }

// Of one GPU while it works, at the default.
double mean_power_w(const Lane& lane) {
  double share = 0, watts = 0;
  for (const WorkKind& kind : lane.kinds()) {
    if (const auto own_w = kind.signature_at(kDefaultRung).power_w)
      share += lane.part_of(kind).seconds, watts += lane.part_of(kind).seconds * *own_w;
  }
  return watts > 0 ? watts / share : std::max(1.0, lane.idleness().default_w());
}

}  // namespace

double PacePolicy::baseline_s() const { return kRules.baseline_windows * window_s(); }
double PacePolicy::window_s() const { return std::max(1.0, card_.lag_s + 2 * kTickS); }
double PacePolicy::scale() const { return std::min(kLargestScale, goal_.max_slowdown.value_or(kLargestScale)); }

double PacePolicy::cost_at(Rung rung, double loss, const WorkKind& kind, const Goal& goal, std::size_t gpus) {
  const Stay second{rung, 1};
  const double default_w = static_cast<double>(gpus) * kind.signature_at(kDefaultRung).power_w.value_or(1);
  const double power = 1 - kind.power_fall_s({&second, 1}).mean * default_w / (default_w + goal.host_power_w);
  return goal.cost(1 / (1 - loss), power / (1 - loss));
}

Offers PacePolicy::offers_for(const Lane& lane, const WorkKind& kind, double reaction_s) const {
  const Account& account = lane.account();
  const auto [share, endings] = lane.part_of(kind);
  const double held = share * (1 - looks_for(lane, kind).share);
  const double weight =
      held * kind.signature_at(kDefaultRung).power_w.value_or(mean_power_w(lane)) / mean_power_w(lane);
  const WorkKind* next = nullptr;
  for (const WorkKind& other : lane.kinds()) {
    if (&other != &kind && lane.part_of(other).endings > (next != nullptr ? lane.part_of(*next).endings : endings / 2))
      next = &other;
  }
  Offers offers{{}};
  for (Rung rung = 1; rung < card_.ladder.size() && kind.history().age_s >= baseline_s(); ++rung) {
    const Stay second{rung, 1};
    const double worst = card_.ladder.worst_loss(rung, kind.default_mhz());
    if (worst == 0) continue;
    const Estimate loss = kind.lost_s({&second, 1});
    const double charged = loss.low == 0 && loss.high == worst ? worst : expected_charge(loss);
    // The window in which the work ends is charged as the work that follows may be.
    const double worst_of_any = card_.ladder.worst_loss(rung, lane.highest_mhz());
    const double after = next != nullptr ? next->lost_s({&second, 1}).high : worst_of_any;
    const double lost = held * charged + endings * window_s() * std::max(0.0, after - charged);
    const double earning = account.earning(lost) - account.earning(0);
    offers.push_back({rung, weight * (cost_at(rung, loss.value, kind, goal_, lane.gpus().size()) - 1), lost, earning,
                      std::max(0.0, -account.earning(worst_of_any)) * (window_s() + reaction_s),
                      endings > 0 ? std::max(0.0, -earning - share * account.earning(0)) / endings : 0});
  }
  return offers;
}

Offers PacePolicy::offers_for_rests(const Lane& lane, double reaction_s) const {
  const Account& account = lane.account();
  const auto [share, wakings] = lane.rests();
  const double waking_s = lane.last_window().blind_s + reaction_s + kTickS;
  Offers offers{{}};
  for (Rung rung = 1; rung < card_.ladder.size() && share > 0; ++rung) {
    const Stay rests{rung, share};
    const double worst = card_.ladder.worst_loss(rung, lane.highest_mhz()), lost = wakings * waking_s * worst;
    const double saved =
        lane.idleness().power_fall_s({&rests, 1}).mean * lane.idleness().default_w() / mean_power_w(lane);
    offers.push_back({rung, goal_.cost(1 + lost, 1) - 1 - saved, lost, account.earning(lost) - account.earning(0),
                      std::max(0.0, -account.earning(worst)) * waking_s});
  }
  // An idle GPU's power may hardly fall at first. It is then better to go far down in some rests than a little in all.
  const auto best_value = std::min_element(offers.begin() + 1, offers.end(), [](const Offer& one, const Offer& other) {
    return one.cost * other.loss < other.cost * one.loss;
  });
  offers.erase(offers.begin() + 1, best_value);
  return offers;
}

Allotment PacePolicy::allotment_for(const Lane& lane, const WorkKind* kind, double reaction_s) const {
  const Account& account = lane.account();
  std::vector<Offers> others;
  double for_dips_s = 0;
  for (const WorkKind& other : lane.kinds()) {
    if (&other == kind || lane.part_of(other).seconds <= kRules.least_look_share) continue;
    others.push_back(offers_for(lane, other, reaction_s));
    // Work that comes in short runs could never save up for its challenge by itself.
    if (const auto wanted = wanted_dip(lane, other, kDefaultRung)) {
      const double worst = card_.ladder.worst_loss(wanted->dip.rung, lane.highest_mhz());
      for_dips_s = std::max(for_dips_s, -account.earning(worst) * (wanted->seconds + reaction_s));
    }
  }
  if (kind != nullptr) others.push_back(offers_for_rests(lane, reaction_s));
  // Waits earn credit too.
  Means means{account.credit_s(), for_dips_s,
              std::max(kRules.shortest_horizon_s, kRules.horizon_share * account.work_s()),
              account.earning(0) * (1 + account.wait_s() / std::max(kTickS, account.work_s())), kRules.price_of_loss};
  // A rest is paid for all at once, when it ends.
  if (kind == nullptr) means.horizon_s = std::min(means.horizon_s, 1 / lane.rests().endings);
  return allot(kind != nullptr ? offers_for(lane, *kind, reaction_s) : offers_for_rests(lane, reaction_s), others,
               means);
}

Pick PacePolicy::rest_for(const Lane& lane, const Pick& in_force, double reaction_s, Base& base) const {
  if (lane.idleness().wants_a_look()) return {kDefaultRung, Reason::idle};
  const double now_s = lane.last_window().end_s;
  if (in_force.reason == Reason::idle && in_force.rung != kDefaultRung && now_s < base.rest_until_s) return in_force;
  base.rest_until_s = now_s + kRules.baseline_windows * window_s();
  return {allotment_for(lane, nullptr, reaction_s).rung, Reason::idle};
}

// A loop's result is a rung that keeps the limit by itself. Credit would carry the loop past that rung, and leave it
// unmeasured.
std::optional<Rung> PacePolicy::untried_result(const Lane& lane, const WorkKind& kind) const {
  const Witness* counter = kind.counter_for(lane.gpus().front());
  if (counter == nullptr || counter->source().kind != Source::Kind::steps) return std::nullopt;
  for (Rung rung = card_.ladder.size() - 1; rung != kDefaultRung; --rung) {
    const Stay second{rung, 1};
    const Estimate loss = kind.lost_s({&second, 1});
    if (!goal_.allows(slowdown_of(expected_charge(loss)))) continue;
    const bool was_held = std::ranges::any_of(
        kind.history().stays, [&](const Stay& stay) { return stay.rung == rung && stay.seconds >= window_s(); });
    return was_held || goal_.allows(slowdown_of(loss.high)) ? std::nullopt : std::optional(rung);
  }
  return std::nullopt;
}

Pick PacePolicy::base_for(const Lane& lane, const Situation& situation, Base& base) const {
  if (situation.freedom == Freedom::safe_step) {
    const Rung safe = card_.ladder.safe_rung(scale(), lane.highest_mhz());
    const bool is_known_to_cost = lane.kind() != nullptr && allotment_for(lane, lane.kind(), 0).rung == kDefaultRung;
    base = {};
    return {is_known_to_cost || lane.main_kind() == nullptr ? kDefaultRung : safe, Reason::safe_step};
  }
  const WorkKind* kind = lane.kind();
  if (kind == nullptr) return {(base = {}).rung, Reason::unknown_work};
  if (kind->history().age_s < baseline_s()) return {(base = {}).rung, Reason::baseline};
  if (lane.is_rationed()) return {(base = {}).rung, Reason::budget};
  const double worst = card_.ladder.worst_loss(base.rung, lane.highest_mhz());
  if (kind->id() != base.kind || (situation.now_s >= base.until_s && lane.last_window().has_caught_up) ||
      !lane.account().can_pay(worst, window_s() + situation.reaction_s)) {
    const auto [allotted, wants_more] = allotment_for(lane, kind, situation.reaction_s);
    const Rung rung = std::min(allotted, untried_result(lane, *kind).value_or(allotted));
    const Rung before = std::exchange(base, {rung, kind->id(), 0, wants_more}).rung;
    const double hold_s =
        std::min({kRules.holding_share * kind->history().age_s, kRules.longest_hold_s, lane.run_s() / 2});
    base.until_s = situation.now_s + (base.rung == before ? hold_s / 2 : std::max(hold_s, 1.5 * window_s()));
  }
  return {base.rung, Reason::hold};
}

// How much loss a witness would leave in doubt, if the work went on for as long again with a usual share of looks.
double PacePolicy::doubt_of(const Witness& witness, const WorkKind& kind) const {
  const double default_s = kRules.most_look_share * kind.history().age_s;
  return kErrorsInInterval * witness.noise() / std::sqrt(default_s) + witness.hidden_loss(2 * scale());
}

std::optional<PacePolicy::WantedDip> PacePolicy::wanted_dip(const Lane& lane, const WorkKind& kind, Rung base) const {
  const WorkKind::History& history = kind.history();
  const Rung rung = card_.ladder.nearest(kind.default_mhz() / 2);
  double dipped_s = 0, last_dip_s = -INFINITY;
  for (const auto& [gpu, seconds] : history.dipped_s) dipped_s += seconds;
  for (const auto& [gpu, age_s] : history.dipped_at_s) last_dip_s = std::max(last_dip_s, age_s);
  const double allowed_s = kRules.shortest_dip_s * static_cast<double>(lane.gpus().size()) * 1.5 - dipped_s +
                           kRules.dip_share * scale() * history.age_s / card_.ladder.fall(rung, kind.default_mhz());
  if (card_.ladder.mhz(base) < 1.3 * card_.ladder.mhz(rung)) base = kDefaultRung;

  std::optional<WantedDip> wanted;
  for (const std::size_t gpu : lane.gpus()) {
    const Witness* believed = kind.witness_for(gpu);
    const double dipped_at_s = history.dipped_at_s.contains(gpu) ? history.dipped_at_s.at(gpu) : 0;
    for (const auto& [source, witness] : kind.witnesses()) {
      // The answer to the last dip comes with the witness's next sample, and is learned a window later.
      const bool is_answer_due = history.age_s < last_dip_s + 2 * witness.interval_s() + 2 * window_s();
      if (!witness.is_ready() || is_answer_due || source.kind == Source::Kind::steps) continue;
      const Challenge challenge = witness.challenge_on(gpu);
      // Another GPU's witness cannot speak for this one, but can show that the two do not wait for each other.
      const double doubt = witness.may_speak_for(gpu) || (dipped_at_s == 0 && witness.is_believed())
                               ? doubt_of(witness, kind)
                               : INFINITY;
      const bool is_worth_it = challenge.verdict() == Challenge::Verdict::open &&
                               doubt < (believed != nullptr ? doubt_of(*believed, kind) / 2 : scale());
      const bool is_pressing = &witness == believed && !challenge.follows_the_clock();
      const bool is_due =
          challenge.verdict() != Challenge::Verdict::open && doubt < scale() &&
          history.age_s > std::max(kRules.repeat_growth * dipped_at_s, is_pressing ? 0 : kRules.late_repeat_s);
      const double seconds =
          std::max(kRules.shortest_dip_s, Challenge::seconds_needed(witness.noise(), witness.interval_s()));
      if ((is_worth_it || is_due) && seconds <= allowed_s && (!wanted || seconds > wanted->seconds))
        wanted = {{gpu, rung, base}, seconds};
    }
  }
  return wanted;
}

// Looks cost in proportion to their share, and the margin that they remove falls with its root.
PacePolicy::Looks PacePolicy::looks_for(const Lane& lane, const WorkKind& kind) const {
  Looks looks{kRules.shortest_look_s, kRules.least_look_share};
  for (const std::size_t gpu : lane.gpus()) {
    const Witness* sharpest = nullptr;
    for (const auto& [source, witness] : kind.witnesses()) {
      if (witness.speaks_for(gpu) && (sharpest == nullptr || doubt_of(witness, kind) < doubt_of(*sharpest, kind)))
        sharpest = &witness;
    }
    if (sharpest == nullptr || doubt_of(*sharpest, kind) > scale()) continue;
    const double relative_noise = sharpest->noise() / (scale() * std::sqrt(kind.history().age_s));
    looks.share = std::clamp(kRules.look_factor * std::cbrt(relative_noise * relative_noise), looks.share,
                             kRules.most_look_share);
    if (sharpest->source().counts_work())
      looks.seconds = std::max(looks.seconds, kRules.intervals_in_look * sharpest->interval_s());
  }
  return looks;
}

// An excursion is cut into windows like any other time, so that the account sees each.
Proposal PacePolicy::go_on(Proposal proposal, double now_s) {
  for (std::size_t lane = 0; lane < excursion_.size(); ++lane) {
    if (proposal.choices[lane].reason != Reason::idle && excursion_[lane].reason != Reason::idle)
      proposal.choices[lane] = excursion_[lane];
  }
  proposal.seconds = std::min(window_s(), excursion_until_s_ - now_s);
  return proposal;
}

// An excursion is compared with the windows on both sides of it, so every lane has to return to where it is.
void PacePolicy::hold_what_is_in_force(const Situation& situation, Proposal& proposal) {
  std::size_t place = 0;
  for (const Lane& lane : situation.lanes) {
    if (lane.kind() != nullptr && !lane.last_window().is_resting) {
      proposal.choices[place] = {situation.in_force[place].rung};
      bases_[place] = {situation.in_force[place].rung, lane.kind()->id(), 0, bases_[place].wants_more};
    }
    ++place;
  }
}

Proposal PacePolicy::propose(const Situation& situation) {
  if (bases_.size() != situation.lanes.size()) bases_.assign(situation.lanes.size(), {}), excursion_.clear();
  Proposal proposal{{}, window_s()};
  bool is_calm = situation.freedom == Freedom::full, may_go_on = is_calm;
  for (const Lane& lane : situation.lanes) {
    const std::size_t place = proposal.choices.size();
    const Pick& before = situation.in_force[place];
    if (!excursion_.empty()) bases_[place].until_s = situation.now_s + kTickS;
    if (lane.last_window().is_resting && situation.freedom == Freedom::full && goal_.objective != Objective::time) {
      proposal.choices.push_back(rest_for(lane, before, situation.reaction_s, bases_[place]));
      continue;
    }
    // What comes after a rest may be any work, such as a prompt after the decoding that went before.
    const bool has_woken = before.reason == Reason::idle && situation.freedom == Freedom::full;
    proposal.choices.push_back(has_woken ? Pick{kDefaultRung, Reason::unknown_work}
                                         : base_for(lane, situation, bases_[place]));
    may_go_on = may_go_on && before.reason != Reason::refused && (lane.kind() != nullptr || !before.dip);
    is_calm = is_calm && !before.dip && before.reason != Reason::look && before.reason != Reason::idle &&
              lane.last_window().has_caught_up;
  }
  if (!excursion_.empty() && may_go_on && situation.now_s < excursion_until_s_ - kTickS)
    return go_on(proposal, situation.now_s);
  excursion_.clear();
  if (goal_.objective == Objective::time || scale() == 0) return proposal;

  double look_s = 0;
  std::size_t place = 0;
  for (const Lane& lane : situation.lanes) {
    Pick& choice = proposal.choices[place];
    const Base& base = bases_[place];
    const Rung before = situation.in_force[place++].rung;
    if (lane.kind() == nullptr || situation.freedom != Freedom::full || choice.reason == Reason::idle) continue;
    const Window& last = lane.last_window();
    const bool can_start = is_calm && last.signature && lane.run_s() > 0;
    if (const auto wanted = wanted_dip(lane, *lane.kind(), before)) {
      const double worst = card_.ladder.worst_loss(wanted->dip.rung, lane.highest_mhz());
      const bool can_pay = lane.is_rationed() || lane.account().can_pay(worst, wanted->seconds + situation.reaction_s);
      // A sensor's answer is compared with a window of the same run, and the first may have held other work.
      const bool has_reference = lane.run_s() > last.seconds();
      if (can_pay && can_start && has_reference && wanted->dip.base == before) {
        hold_what_is_in_force(situation, proposal);
        choice = {before, Reason::challenge, wanted->dip};
        excursion_ = proposal.choices;
        excursion_until_s_ = situation.now_s + wanted->seconds;
        return go_on(proposal, situation.now_s);
      }
      // A lane that has gone to the default for a dip stays there until its sensors have caught up.
      const bool has_come_for_it = situation.in_force[place - 1].reason == Reason::saving_up;
      if (!can_pay || wanted->dip.base != before || has_come_for_it) choice = {kDefaultRung, Reason::saving_up};
    }
    Looks looks = looks_for(lane, *lane.kind());
    // A sharper witness is of little use where the limit is not what holds the clock up.
    if (!base.wants_more) looks.share = std::max(kRules.least_look_share, looks.share / 3);
    const WorkKind::History& history = lane.kind()->history();
    const double every_s = std::min(looks.seconds / looks.share, std::max(history.looked_at_s, 4 * looks.seconds));
    if (can_start && before != kDefaultRung && history.age_s - history.looked_at_s >= next_look_share_ * every_s)
      look_s = std::max(look_s, looks.seconds);
  }
  if (look_s == 0) return proposal;
  hold_what_is_in_force(situation, proposal);
  // All lanes look together, so that the default is the true one even if they do wait for each other after all.
  excursion_.assign(proposal.choices.size(), {kDefaultRung, Reason::look});
  excursion_until_s_ = situation.now_s + look_s;
  next_look_share_ = 0.7 + 0.5 * uniform_from(random_);
  return go_on(proposal, situation.now_s);
}

}  // namespace wattune
