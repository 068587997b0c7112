#include "auto/service/job_wishes.hpp"

#include "base/units.hpp"
#include "control/service_notice.hpp"

namespace wattune {
namespace {

// A worker that gives itself a title overwrites its variables, so those of its ancestors in the job count too.
std::optional<std::string> variable_in_job(pid_t pid, const Job& job, const char* name) {
  for (const pid_t one : own_lineage(pid)) {
    if (auto value = variable_of(one, name); value && !trim(*value).empty()) return value;
    if (one == job.root.pid) break;
  }
  return std::nullopt;
}

bool parse_switch(const std::string& text) {
  const std::string word = lowercase(trim(text));
  if (word == "on" || word == "1" || word == "yes" || word == "true") return true;
  if (word == "off" || word == "0" || word == "no" || word == "false") return false;
  throw bad_input("'{}' is neither on nor off", excerpt(text));
}

std::vector<LatencyTarget> parse_targets(const std::string& text) {
  std::vector<LatencyTarget> targets;
  for (const std::string_view part : split(text, ',')) {
    if (trim(part).empty()) continue;
    if (targets.size() == JobWishes::kMostTargets || excerpt(trim(part)) != trim(part))
      throw bad_input("it takes up to {} short targets", JobWishes::kMostTargets);
    if (std::ranges::count(targets, trim(part), &LatencyTarget::text) == 0)
      targets.push_back(parse_latency_target(trim(part)));
  }
  return targets;
}

}  // namespace

JobWishes wishes_of(pid_t pid, const Job& job) {
  JobWishes wishes;
  const auto read = [&](const char* name, const std::optional<std::string>& text, const auto& take) {
    try {
      if (text) take(*text);
    } catch (const Error& error) {
      throw bad_input("its {} cannot be read: {}", name, error.what());
    }
  };
  const auto take_limit = [&](const std::string& text) {
    const auto limit = parse_limit(text);
    if (!std::exchange(wishes.has_limit, true) || limit.value_or(INFINITY) < wishes.max_slowdown.value_or(INFINITY))
      wishes.max_slowdown = limit;
  };
  read(kTuneVariable, variable_in_job(pid, job, kTuneVariable),
       [&](const std::string& text) { wishes.wants_tuning = parse_switch(text); });
  read(kSlowdownVariable, variable_in_job(pid, job, kSlowdownVariable), take_limit);
  read(kSlowdownVariable, shown_variable_of(pid, kSlowdownVariable), take_limit);
  read(kLatencyVariable, variable_in_job(pid, job, kLatencyVariable),
       [&](const std::string& text) { wishes.targets = parse_targets(text); });
  return wishes;
}

WatchOptions JobWishes::applied_to(WatchOptions options) const {
  if (has_limit) options.goal.max_slowdown = max_slowdown, options.has_own_limit = true;
  if (!targets.empty()) options.targets = targets, options.has_own_targets = true;
  return options;
}

}  // namespace wattune
