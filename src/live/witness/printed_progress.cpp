#include "live/witness/printed_progress.hpp"

#include <algorithm>
#include <vector>

namespace wattune {
namespace {

// Only the end of a flood of output is looked at, since only the newest count matters.
constexpr std::size_t kLongestProgressLine = 2048, kMostLinesAtOnce = 12, kMostCounters = 32;
constexpr std::size_t kIntervalsToTrust = 2, kRecentGaps = 16;
constexpr double kLeastTrustedS = 0.5;
// The GPU has to work for this share of an interval, or the counter is that of a download or a data loader.
constexpr double kLeastWorkingShare = 0.2;
// A counter that has stopped is waited for as long as it ran, up to the length of a usual evaluation.
constexpr double kLongestPatienceS = 120, kPatienceInGaps = 6;
// Another counter replaces a working one only if it is this much finer, as steps are beside epochs.
constexpr double kMuchFiner = 4;

double late_after_s(const FollowedCounter& counter) { return 2 * counter.usual_gap_s + 1; }

}  // namespace

void PrintedProgress::add(int stream, std::string_view bytes, double t_s) {
  const std::lock_guard lock(mutex_);
  is_mid_line_ = !bytes.ends_with('\n');
  std::string& unfinished = unfinished_[stream];
  const std::string text =
      unfinished +
      std::string(bytes.substr(bytes.size() - std::min(bytes.size(), kMostLinesAtOnce * kLongestProgressLine)));
  std::map<std::string, CounterReading> newest;
  std::string_view rest = text;
  for (std::size_t lines = 0; lines < kMostLinesAtOnce && !rest.empty();) {
    // Progress bars end their lines with a carriage return alone.
    const std::size_t end = rest.find_last_of("\r\n");
    const bool is_finished = rest.size() < text.size();
    const std::string_view line = rest.substr(end + 1, kLongestProgressLine);
    rest = rest.substr(0, end == std::string_view::npos ? 0 : end);
    if (line.empty()) continue;
    ++lines;
    if (const auto reading = pattern_.read(line, is_finished)) newest.emplace(reading->counter, *reading);
  }
  unfinished = text.substr(text.find_last_of("\r\n") + 1, kLongestProgressLine);
  for (const auto& [name, reading] : newest) take(reading, t_s);
}

void PrintedProgress::take(const CounterReading& reading, double t_s) {
  if (counters_.size() >= kMostCounters && !counters_.contains(reading.counter)) {
    const auto worth = [&](const auto& entry) { return std::pair(entry.first == followed_, entry.second.sums.t_s); };
    counters_.erase(std::ranges::min_element(counters_, {}, worth));
  }
  const auto [entry, is_new] = counters_.try_emplace(reading.counter, Counter{{reading.counter}});
  Counter& counter = entry->second;
  FollowedCounter& sums = counter.sums;
  // Several ranks may print the same counter, a little out of order.
  const bool restarts = reading.count < counter.count / 2;
  if (!is_new && !restarts && reading.count <= counter.count) return;

  const double gap_s = t_s - sums.t_s;
  const bool is_work = !is_new && !restarts && counter.count > 0 &&
                       silent_s(counter) + 0.1 >= kLeastWorkingShare * gap_s && worked_s_ > 0;
  if (is_work && (counter.gaps_s.size() < kIntervalsToTrust || gap_s <= late_after_s(sums))) {
    sums.work += reading.count - counter.count;
    sums.seconds += gap_s;
    counter.intervals += silent_s(counter) > 0 ? 1 : 0;
  }
  if (is_work) {
    counter.gaps_s.push_back(gap_s);
    if (counter.gaps_s.size() > kRecentGaps) counter.gaps_s.pop_front();
    // One long gap is a pause. If there are two, the job normally prints that seldom.
    std::vector<double> longest(counter.gaps_s.begin(), counter.gaps_s.end());
    std::ranges::sort(longest, std::greater{});
    sums.usual_gap_s = longest[std::min<std::size_t>(1, longest.size() - 1)];
  }
  sums.t_s = t_s;
  counter.count = reading.count;
  counter.worked_at_s = worked_s_;
}

bool PrintedProgress::is_given_up(const Counter& counter) const {
  const double patience_s =
      std::max(kPatienceInGaps * counter.sums.usual_gap_s, std::min(counter.sums.seconds, kLongestPatienceS));
  return silent_s(counter) > std::max(patience_s, late_after_s(counter.sums));
}

std::optional<FollowedCounter> PrintedProgress::follow(double working_s) {
  const std::lock_guard lock(mutex_);
  worked_s_ += working_s;
  const auto found = counters_.find(followed_);
  const Counter* best = found == counters_.end() || is_given_up(found->second) ? nullptr : &found->second;
  for (const auto& [name, counter] : counters_) {
    const FollowedCounter& sums = counter.sums;
    if (counter.intervals < kIntervalsToTrust || sums.seconds < kLeastTrustedS ||
        silent_s(counter) > late_after_s(sums))
      continue;
    // An evaluation's bar may be finer too, but it has not run for nearly as long as the job.
    if (best == nullptr ||
        (kMuchFiner * sums.usual_gap_s < best->sums.usual_gap_s && 2 * sums.seconds > best->sums.seconds))
      best = &counter;
  }
  followed_ = best != nullptr ? best->sums.name : "";
  if (best == nullptr) return std::nullopt;
  FollowedCounter followed = best->sums;
  followed.is_late = silent_s(*best) > late_after_s(followed);
  return followed;
}

}  // namespace wattune
