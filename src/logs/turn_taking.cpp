#include "logs/turn_taking.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/error.hpp"
#include "base/statistics.hpp"

namespace wattune {
namespace {

constexpr std::size_t kRowsToJudge = 4000, kMostGpusInTurn = 16;
constexpr std::size_t kRoundsBeforeRealigning = 3;
// Rounded times make equal waits differ a little.
constexpr double kEvenShare = 0.8;

using Samples = std::span<const TurnTaking::Sample>;

struct Rhythm {
  std::size_t first_of_a_round;
  double shortest_wait_s;
};

// The waits before the rows, for each place in a round of `gpus` rows.
std::vector<std::vector<double>> waits_by_place(Samples rows, std::size_t gpus) {
  std::vector<std::vector<double>> waits(gpus);
  for (std::size_t i = 1; i < rows.size(); ++i)
    waits[i % gpus].push_back(rows[i].t_s.value() - rows[i - 1].t_s.value());
  return waits;
}

// A logger reads its GPUs in quick succession and then waits, so rows that are evenly spaced are one GPU's.
bool is_evenly_spaced(Samples rows, std::size_t gpus) {
  if (!rows[0].t_s) return false;
  std::vector<double> usual;
  for (const std::vector<double>& waits : waits_by_place(rows, gpus)) usual.push_back(median(waits));
  if (std::ranges::min(usual) <= kEvenShare * std::ranges::max(usual)) return false;
  // Lost rows mix the places up, but most waits within rounds are still far below the mean. Pauses are left out of
  // that.
  std::vector<double> waits = waits_by_place(rows, 1).front();
  const double longest_s = quantile(waits, 1 - 0.5 / kMostGpusInTurn);
  for (double& wait_s : waits) wait_s = std::min(wait_s, longest_s);
  return quantile(waits, 0.25) > mean(waits) / 2;
}

// Whether the longest wait nearly always comes at the same place in each `gpus` rows, and stands well out.
std::optional<Rhythm> rhythm_of(Samples rows, std::size_t gpus) {
  if (rows.size() <= 2 * gpus || !rows[0].t_s) return std::nullopt;
  const std::vector<std::vector<double>> waits = waits_by_place(rows, gpus);
  const std::size_t longest =
      std::ranges::max_element(waits, {}, [](const auto& own) { return median(own); }) - waits.begin();
  const double exceptions = rows.size() < 10 * gpus ? 0 : 0.2;
  const double wait_s = quantile(waits[longest], exceptions);
  double within_s = 0;
  for (std::size_t place = 0; place < gpus; ++place) {
    if (place != longest) within_s = std::max(within_s, quantile(waits[place], 1 - exceptions));
  }
  return wait_s > 2 * within_s ? std::optional(Rhythm{longest, (wait_s + within_s) / 2}) : std::nullopt;
}

double typical_change_w(Samples rows, std::size_t apart) {
  std::vector<double> changes{0};
  for (std::size_t i = apart; i < rows.size(); ++i) {
    if (rows[i].power_w && rows[i - apart].power_w)
      changes.push_back(std::abs(*rows[i].power_w - *rows[i - apart].power_w));
  }
  return quantile(std::move(changes), 0.6);
}

// One GPU's power is most like its previous row; with several, it is most like that a round ago.
bool power_takes_turns(Samples rows, std::size_t gpus) {
  return rows.size() >= 6 * gpus && typical_change_w(rows, gpus) < 0.4 * typical_change_w(rows, 1);
}

}  // namespace

void TurnTaking::add(const Sample& sample) {
  if (decided_) return deal(sample);
  held_.push_back(sample);
  if (held_.size() == kRowsToJudge) finish();
}

void TurnTaking::finish() {
  if (std::exchange(decided_, true)) return;
  decide();
  for (const Sample& sample : held_) deal(sample);
}

void TurnTaking::decide() {
  // Times in whole seconds give a fast logger of one GPU the same rhythm.
  const bool coarse =
      std::ranges::all_of(held_, [](const Sample& row) { return !row.t_s || *row.t_s == std::floor(*row.t_s); });
  // A lost row shifts the rhythm, so a short stretch may show what the whole does not.
  const auto rhythm_in = [&](std::size_t gpus) {
    const auto whole = rhythm_of(held_, gpus);
    return whole || held_.size() < 40 * gpus ? whole : rhythm_of(Samples(held_).first(20 * gpus), gpus);
  };
  for (std::size_t gpus = 2; gpus <= kMostGpusInTurn && gpus_ == 0 && !coarse; ++gpus) {
    if (rhythm_in(gpus)) gpus_ = gpus;
  }
  for (std::size_t gpus = 2; gpus <= kMostGpusInTurn && gpus_ == 0; ++gpus) {
    if (!rhythm_in(gpus)) {
      if (!power_takes_turns(held_, gpus)) continue;
      if (is_evenly_spaced(held_, gpus)) {
        ripple_rows_ = ripple_rows_ > 0 ? ripple_rows_ : gpus;
        continue;
      }
    }
    throw bad_input(
        "the rows may be of {0} GPUs in turn, but there is no index column to tell. Say --gpus {0} or --gpus 1, "
        "and add index to --query-gpu next time",
        gpus);
  }
  gpus_ = std::max<std::size_t>(gpus_, 1);
  if (const auto rhythm = gpus_ > 1 && !coarse ? rhythm_in(gpus_) : std::nullopt) {
    turn_ = (gpus_ - rhythm->first_of_a_round) % gpus_;
    shortest_wait_s_ = rhythm->shortest_wait_s;
  }
}

void TurnTaking::deal(const Sample& sample) {
  if (shortest_wait_s_ && last_t_s_ && sample.t_s.value() - *last_t_s_ > *shortest_wait_s_) {
    // One long wait within a round is a stall. The same in every round means that rows were lost.
    rounds_out_of_step_ = turn_ == 0 ? 0 : rounds_out_of_step_ + 1;
    if (rounds_out_of_step_ >= std::max(kRoundsBeforeRealigning, gpus_)) turn_ = rounds_out_of_step_ = 0;
  }
  last_t_s_ = sample.t_s;
  sink_(turn_, sample);
  if (++turn_ == gpus_) turn_ = 0;
}

}  // namespace wattune
