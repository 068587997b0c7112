#include "live/witness/printed_progress.hpp"

#include <algorithm>
#include <utility>

namespace wattune {
namespace {

// Only the end of a flood of output is looked at, since only the newest count matters.
constexpr std::size_t kLongestLine = 1024, kMostBytesAtOnce = 4096;
constexpr std::size_t kMostSeries = 256, kMostFollowedCounters = 12, kMostWaitingMarks = 1024;
// A counter starts again now and then, as with each epoch, but rises this many times as often.
constexpr int kRisesForEachFall = 3;
// A counter that has stood still for this long gives way to a new one, if there is no room for both.
constexpr double kStaleAfterS = 30;

}  // namespace

void PrintedProgress::add(int stream, std::string_view bytes, double t_s) {
  const std::lock_guard lock(mutex_);
  is_mid_line_ = !bytes.ends_with('\n');
  std::string& unfinished = unfinished_[stream];
  const bool is_flood = bytes.size() > kMostBytesAtOnce;
  const std::string text =
      is_flood ? std::string(bytes.substr(bytes.size() - kMostBytesAtOnce)) : unfinished + std::string(bytes);
  const NumberSink sink = [&](const PrintedNumber& number) { take(number, t_s); };
  // Progress bars end their lines with a carriage return alone.
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = text.find_first_of("\r\n", start);
    const std::string_view line = std::string_view(text).substr(start, std::min(end - start, kLongestLine));
    if (end == std::string::npos) unfinished = line;
    if (!line.empty() && !(is_flood && start == 0)) finder_(line, end != std::string::npos, sink);
  }
}

void PrintedProgress::add(const PrintedNumber& number, double t_s) {
  const std::lock_guard lock(mutex_);
  take(number, t_s);
}

bool PrintedProgress::make_room_for_counter(double t_s) {
  Series* stalest = nullptr;
  std::size_t counters = 0;
  for (auto& [place, series] : series_) {
    if (!series.source) continue;
    ++counters;
    if (stalest == nullptr || series.rose_at_s < stalest->rose_at_s) stalest = &series;
  }
  if (counters < kMostFollowedCounters) return true;
  if (t_s < stalest->rose_at_s + kStaleAfterS) return false;
  stalest->source.reset();
  return true;
}

void PrintedProgress::take(const PrintedNumber& number, double t_s) {
  if (series_.size() >= kMostSeries && !series_.contains(number.place)) {
    const auto worth = [](const auto& entry) {
      return std::pair(entry.second.source.has_value(), entry.second.seen_at_s);
    };
    series_.erase(std::ranges::min_element(series_, {}, worth));
  }
  Series& series = series_.try_emplace(number.place, Series{.value = number.value}).first->second;
  series.seen_at_s = t_s;
  // Several ranks may print the same counter, a little out of order.
  const bool starts_again = number.value < series.value / 2;
  if (!starts_again && number.value <= series.value) return;
  const double rise = number.value - std::exchange(series.value, number.value);
  ++(starts_again ? series.falls : series.rises);
  series.rose_at_s = t_s;
  if (series.rises < kRisesForEachFall * series.falls) return series.source.reset();
  if (!series.source && series.rises >= 2 && make_room_for_counter(t_s)) {
    series.source = {Source::Kind::counter, number.place};
    has_found_a_counter_ = true;
    series.name = number.name();
  }
  if (!series.source) return;
  // Counts that came at one moment are one mark.
  const auto same_moment = std::find_if(marks_.rbegin(), marks_.rend(), [&](const Mark& mark) {
    return mark.t_s != t_s || mark.source == series.source;
  });
  if (same_moment != marks_.rend() && same_moment->t_s == t_s) {
    std::optional<double>& work = same_moment->work;
    work = work && !starts_again ? std::optional(*work + rise) : std::nullopt;
  } else if (marks_.size() < kMostWaitingMarks) {
    marks_.push_back({*series.source, t_s, starts_again ? std::nullopt : std::optional(rise)});
  }
}

std::vector<Mark> PrintedProgress::take_marks() {
  const std::lock_guard lock(mutex_);
  // Marks that nobody took in time have lost their successors, so the next ones would count too little.
  if (marks_.size() >= kMostWaitingMarks) {
    for (Mark& mark : marks_) mark.work.reset();
  }
  return std::exchange(marks_, {});
}

std::string PrintedProgress::name_of(Source source) const {
  const std::lock_guard lock(mutex_);
  const auto found = series_.find(source.number);
  return found == series_.end() ? "" : found->second.name;
}

}  // namespace wattune
