#include "live/loop/loop_store.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "live/record/lesson_store.hpp"
#include "live/record/watch_report.hpp"
#include "os/host.hpp"
#include "rerun/stored_best.hpp"

namespace wattune {
namespace {

constexpr double kStoreBestEveryS = 60;

void store_or_warn(const std::function<void(Store&)>& save) {
  try {
    Store store;
    save(store);
  } catch (const Error& error) {
    warn("the result was not stored: {}", error.what());
  }
}

}  // namespace

void LoopStore::keep(const LoopProgress& progress, const std::vector<Gpu>& tuned, bool has_ended) {
  if (!progress.best || tuned.empty()) return;
  const LoopProgress::Best& found = *progress.best;
  if (!has_ended && (found.setting == stored_ || monotonic_s() < next_s_)) return;
  stored_ = found.setting;
  next_s_ = monotonic_s() + kStoreBestEveryS;
  Best best{.job = key_,
            .changes = knob_changes(found.setting, found.default_setting),
            .default_setting = found.default_setting,
            .goal = goal_,
            .slowdown = found.slowdown.value,
            .slowdown_error = found.slowdown.error(),
            .tuned_at = utc_now(),
            .signature = found.signature};
  // Which GPU waits may differ in the next run, so only the common clock is kept, and its own saving is not known.
  if (!found.setting.contains(kWaitingMhz))
    best.energy_saving = found.energy_saving.value, best.energy_saving_error = found.energy_saving.error();
  place_among(visible_, tuned, best);
  store_or_warn([&](Store& store) { store.save_best(best); });
}

void LoopStore::conclude(const WatchRecord& record, const std::vector<Lesson>& lessons) const {
  note("{}", trim(watch_summary(record)));
  if (!record.energy_j) return;
  store_or_warn([&](Store& store) {
    store.save(watch_document(record));
    store_lessons(store, key_.workload(), lessons);
  });
}

// Trouble with the store is said once there is something to keep.
std::vector<Lesson> LoopStore::lessons() const try {
  return stored_lessons(Store(), key_.workload());
} catch (const Error&) {
  return {};
}

}  // namespace wattune
