#include "api/in_process.hpp"
#include "base/json.hpp"
#include "base/log.hpp"
#include "os/host.hpp"
#include "profile/profiling.hpp"
#include "rerun/open_gpus.hpp"
#include "store/store.hpp"

namespace wattune {
namespace {

// The run that this thread is in.
class ProfiledRun {
 public:
  static inline thread_local ProfiledRun* current = nullptr;

  explicit ProfiledRun(const Target& its_target) : target(its_target), outer_(std::exchange(current, this)) {}
  ProfiledRun(const ProfiledRun&) = delete;
  ProfiledRun& operator=(const ProfiledRun&) = delete;
  ~ProfiledRun() { current = outer_; }

  const Target& target;
  MarkedRun marks{monotonic_s()};

 private:
  ProfiledRun* outer_;
};

Profile public_profile(const PowerProfile& own) {
  Profile result{own.run_s, own.energy_j, own.energy_error_j, own.idle_w, own.peak_w, own.resolution_s,
                 {},        {},           own.why_unresolved};
  for (const ProfilePoint& point : own.points)
    result.points.push_back({point.t_s, point.power_w, point.low_w, point.high_w});
  for (const PhaseEnergy& phase : own.phases)
    result.phases.push_back({phase.name, phase.start_s, phase.end_s, phase.energy_j});
  return result;
}

}  // namespace

void mark_phase(const std::string& name) {
  if (ProfiledRun::current == nullptr) return;
  synchronise(ProfiledRun::current->target);
  add_phase(ProfiledRun::current->marks.phases, name);
}

Profile profile(const std::function<void()>& work, const ProfilePlan& plan) {
  Repetition repetition{.duration_s = plan.duration_s};
  repetition.work = [&] {
    ProfiledRun run(plan.target);
    work();
    synchronise(plan.target);
    run.marks.end_s = monotonic_s();
    return run.marks;
  };
  if (plan.reset) {
    repetition.reset = [&] {
      plan.reset();
      synchronise(plan.target);
    };
  }
  PowerProfile result = busiest_of(profile_live(open_gpus(plan.target.gpu).required().gpus, repetition));
  result.workload = plan.name;
  try {
    if (!plan.name.empty()) Store().save(document_of(result));
  } catch (const Error& error) {
    warn("wattune did not store the profile: {}", error.what());
  }
  return public_profile(result);
}

}  // namespace wattune
