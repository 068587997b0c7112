#include "live/work_mix.hpp"

#include <cmath>

namespace wattune {
namespace {

// Long enough to span a job's cycle of phases, and short enough to follow a job that has moved on.
constexpr double kMemoryS = 150;

}  // namespace

void WorkMix::add(Account::Entry entry, const Part& more) {
  Part& part = parts_[entry];
  part = {part.seconds + more.seconds, part.endings + more.endings};
}

void WorkMix::pass(double work_s) {
  const double kept = std::exp(-work_s / kMemoryS);
  work_s_ = kept * work_s_ + work_s;
  for (auto& [entry, part] : parts_) part = {kept * part.seconds, kept * part.endings};
}

WorkMix::Part WorkMix::of(Account::Entry entry) const {
  const auto found = parts_.find(entry);
  if (found == parts_.end() || work_s_ == 0) return {};
  return {found->second.seconds / work_s_, found->second.endings / work_s_};
}

}  // namespace wattune
