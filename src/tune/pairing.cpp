#include "tune/pairing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/statistics.hpp"

namespace wattune {
namespace {

// The noise is that of the latest runs, since a job is often unsteady only at first.
constexpr double kMostDifferences = 40;
constexpr std::size_t kInterruption = SIZE_MAX;
// Neighbouring differences share a run, so each is worth less than a whole degree of freedom.
constexpr double kFreedomOfSharedDifference = 2.0 / 3;

}  // namespace

double Scatter::factor(double probability) const {
  return student_t_quantile(probability, std::max(1.0, degrees_of_freedom));
}

void PairedRuns::add(Entry entry) { entries_.push_back(entry); }

void PairedRuns::interrupt() { add({.setting = kInterruption}); }

std::vector<PairedRuns::Stretch> PairedRuns::stretches() const {
  std::vector<Stretch> all;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    if (all.empty() || all.back().setting != entry.setting || all.back().picks != entry.picks)
      all.push_back({entry.setting, i, i, entry.picks});
    ++all.back().end;
  }
  return all;
}

void PairedRuns::add_block(Pairing& pairing, const Stretch& at_candidate,
                           const std::vector<const Stretch*>& flanks) const {
  const auto count = static_cast<double>(flanks.size());
  double variance = 1 / at_candidate.runs();
  for (const Stretch* flank : flanks) variance += 1 / (count * flank->runs());
  const auto spread = [&](std::map<std::size_t, double>& side, const Stretch& stretch, double weight) {
    for (std::size_t i = stretch.first; i < stretch.end; ++i) side[i] += weight / stretch.runs();
  };
  spread(pairing.candidate, at_candidate, 1 / variance);
  for (const Stretch* flank : flanks) spread(pairing.reference, *flank, 1 / variance / count);
  ++pairing.blocks;
}

PairedRuns::Pairing PairedRuns::normalised(Pairing pairing) {
  for (auto* side : {&pairing.candidate, &pairing.reference}) {
    double total = 0;
    for (const auto& [entry, weight] : *side) total += weight;
    for (auto& [entry, weight] : *side) weight /= total;
  }
  return pairing;
}

PairedRuns::Pairing PairedRuns::pair(std::size_t candidate, std::size_t reference) const {
  const std::vector<Stretch> all = stretches();
  const auto is_at = [](const Stretch& stretch, std::size_t setting) {
    return stretch.setting == setting && !stretch.picks;
  };
  Pairing pairing;
  for (std::size_t after = all.size(); after-- > 2;) {
    if (!is_at(all[after - 2], reference) || !is_at(all[after - 1], candidate) || !is_at(all[after], reference))
      continue;
    add_block(pairing, all[after - 1], {&all[after - 2], &all[after]});
  }
  return normalised(std::move(pairing));
}

std::optional<double> PairedRuns::mean(const std::map<std::size_t, double>& side, const Series& series) const {
  double sum = 0;
  for (const auto& [entry, weight] : side) {
    const auto value = series(entries_[entry].figures);
    if (!value) return std::nullopt;
    sum += weight * *value;
  }
  return side.empty() ? std::nullopt : std::optional(sum);
}

std::optional<LogRatio> PairedRuns::ratio(const Pairing& pairing, const Series& series) const {
  // The means are arithmetic, since a job's total time is the sum of its slow and its quick parts.
  const auto at_candidate = mean(pairing.candidate, series), at_reference = mean(pairing.reference, series);
  if (!at_candidate || !at_reference) return std::nullopt;
  double variance = 0;
  for (const auto* side : {&pairing.candidate, &pairing.reference}) {
    for (const auto& [entry, weight] : *side) variance += weight * weight;
  }
  const Scatter noise = scatter(series);
  return LogRatio{std::log(*at_candidate / *at_reference), noise.deviation * std::sqrt(variance), noise, *at_reference};
}

Scatter PairedRuns::scatter(const Series& series) const {
  struct Last {
    double log_value;
    bool has_difference;
  };
  std::map<std::size_t, Last> last;
  double squares = 0, differences = 0;
  Scatter result;
  for (auto newest = entries_.rbegin(); newest != entries_.rend() && differences < kMostDifferences; ++newest) {
    const Entry& entry = *newest;
    if (entry.setting == kInterruption) last.clear();
    const auto value = entry.setting == kInterruption ? std::nullopt : series(entry.figures);
    if (!value) continue;
    const auto [found, is_first] = last.try_emplace(entry.setting, Last{std::log(*value), false});
    if (is_first) continue;
    const Last before = std::exchange(found->second, {std::log(*value), true});
    squares += std::pow(found->second.log_value - before.log_value, 2) / 2;
    ++differences;
    result.degrees_of_freedom += before.has_difference ? kFreedomOfSharedDifference : 1;
  }
  result.deviation = differences > 0 ? std::sqrt(squares / differences) : 0;
  return result;
}

}  // namespace wattune
