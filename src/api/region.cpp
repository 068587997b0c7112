#include <atomic>
#include <mutex>

#include "api/in_process.hpp"
#include "meter/meter.hpp"
#include "rerun/open_gpus.hpp"

namespace wattune {
namespace {

// Regions on the same GPUs share a meter, whose history lets an inner one start at once.
struct SharedMeters {
  std::mutex mutex;
  std::map<std::string, std::weak_ptr<Meter>> by_target;
  std::atomic<int> open_regions = 0;
};

SharedMeters& shared_meters() {
  static std::atomic<std::pair<pid_t, SharedMeters>*> own = nullptr;
  for (auto* known = own.load();;) {
    if (known != nullptr && known->first == getpid()) return known->second;
    // A forked child starts afresh, since its parent's lock may have been held.
    auto fresh = std::make_unique<std::pair<pid_t, SharedMeters>>();
    fresh->first = getpid();
    if (own.compare_exchange_strong(known, fresh.get())) known = fresh.release();
  }
}

std::shared_ptr<Meter> meter_for(const std::string& gpu) {
  SharedMeters& shared = shared_meters();
  const std::lock_guard lock(shared.mutex);
  std::shared_ptr<Meter> meter = shared.by_target[gpu].lock();
  if (!meter) shared.by_target[gpu] = meter = std::make_shared<Meter>(open_gpus(gpu).gpus);
  return meter;
}

}  // namespace

class OpenSpan {
 public:
  explicit OpenSpan(Target target) : target_(std::move(target)), meter_(meter_for(target_.gpu)) {
    synchronise(target_);
    is_inner_ = shared_meters().open_regions++ > 0;
    id_ = meter_->open(is_inner_ ? Around::more_work : Around::rest);
  }
  OpenSpan(const OpenSpan&) = delete;
  OpenSpan& operator=(const OpenSpan&) = delete;
  ~OpenSpan() {
    if (!closed_) --shared_meters().open_regions;
    meter_->discard(id_);
  }

  // True if the result is to be waited for at once.
  bool close() {
    if (closed_) return false;
    synchronise(target_);
    meter_->close(id_);
    closed_ = true;
    --shared_meters().open_regions;
    return !is_inner_;
  }

  Reading take() {
    const Measurement run = meter_->take(id_);
    Reading reading{run.wall_s.value(), run.energy_j, run.energy_error_j, run.cpu_energy_j};
    if (run.gpus.empty()) reading.note = select_gpus(target_.gpu).why_none;
    for (const GpuReading& gpu : run.gpus) {
      if (reading.note.empty()) reading.note = gpu.energy_note;
    }
    return reading;
  }

 private:
  Target target_;
  std::shared_ptr<Meter> meter_;
  SpanId id_ = 0;
  bool is_inner_ = false, closed_ = false;
};

struct Region::State {
  ProcessBound<OpenSpan> span;
  Reading reading{.note = "the region belongs to the parent process"};
};

Region::Region(Target target) : state_(std::make_unique<State>()) {
  state_->span.reset(std::make_unique<OpenSpan>(std::move(target)));
}
Region::Region(Region&&) noexcept = default;
Region& Region::operator=(Region&&) noexcept = default;
Region::~Region() = default;

void Region::stop() {
  if (OpenSpan* span = state_->span.get(); span != nullptr && span->close()) reading();
}

const Reading& Region::reading() {
  if (OpenSpan* span = state_->span.get()) {
    span->close();
    state_->reading = span->take();
    state_->span.reset();
  }
  return state_->reading;
}

}  // namespace wattune
