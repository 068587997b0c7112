#include "tune/search/default_watch.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/statistics.hpp"

namespace wattune {
namespace {

constexpr const char* kRemedy =
    "Every run must do the same work. If the job resumes from a checkpoint or keeps its results, remove them before "
    "each run with --prepare CMD";

std::optional<double> busy_seconds(const Measurement& run) {
  std::optional<double> total;
  for (const GpuReading& gpu : run.gpus) {
    // The busiest GPU, since the first run may watch more GPUs than the job uses.
    if (gpu.busy_fraction && run.wall_s) total = std::max(total.value_or(0), *gpu.busy_fraction * *run.wall_s);
  }
  return total;
}

}  // namespace

void DefaultWatch::see_cold(const Measurement& run) {
  cold_time_s_ = run.time_s;
  cold_busy_s_ = busy_seconds(run);
}

// A cold run is often slower, but it spends the extra time loading and compiling, not on the GPU.
void DefaultWatch::compare_work_with_cold(const Measurement& run) const {
  const auto busy_s = busy_seconds(run);
  if (busy_s && cold_busy_s_ && *busy_s < *cold_busy_s_ / 2) {
    throw work_failed("the first run kept the GPU busy for {:.3g} s, but the next for only {:.3g} s. {}", *cold_busy_s_,
                      *busy_s, kRemedy);
  }
}

double DefaultWatch::sharp_shift() const { return std::max(0.2, log_times_.size() > 1 ? 5 * stddev(log_times_) : 0); }

DefaultWatch::Finding DefaultWatch::see_warm(const Measurement& run) {
  const double log_time = std::log(run.time_s.value());
  if (log_times_.empty()) {
    compare_work_with_cold(run);
    log_times_.push_back(log_time);
    return Finding::steady;
  }
  // Only the latest runs set the level, so that slow drift is not a shift.
  const double level =
      median({log_times_.end() - std::min(std::ssize(log_times_), std::ptrdiff_t{3}), log_times_.end()});
  const double shift = log_time - level;
  const auto earlier_shift = std::exchange(doubtful_shift_, std::nullopt);
  if (std::abs(shift) > sharp_shift() && !earlier_shift) {
    doubtful_shift_ = shift;
    return Finding::doubtful;
  }
  if (std::abs(shift) <= sharp_shift() || shift * *earlier_shift < 0) {
    log_times_.push_back(log_time);
    return Finding::steady;
  }

  // Two runs disagree with the level. It yields only if it rests on one slow run that the cold run does not bear out.
  const bool cold_agrees = cold_time_s_ && std::abs(std::log(*cold_time_s_) - level) < std::abs(shift) / 4;
  if (log_times_.size() > 1 || shift > 0 || cold_agrees || std::abs(shift - *earlier_shift) > sharp_shift()) {
    throw work_failed("the time at the default setting went from {:.3g} s to {:.3g} s. {}", std::exp(level),
                      *run.time_s, kRemedy);
  }
  compare_work_with_cold(run);
  log_times_ = {log_time};
  return Finding::first_was_outlier;
}

}  // namespace wattune
