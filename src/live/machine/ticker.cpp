#include "live/machine/ticker.hpp"

#include <algorithm>
#include <cmath>

#include "live/glance.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

// However slow the driver is, a close watch takes no more than this share of a core.
constexpr double kCloseWatchCpuShare = 0.01;

}  // namespace

Ticker::Ticker(Meter& meter, Tick tick, std::function<void(const std::string&)> on_trouble)
    : thread_([this, &meter, tick = std::move(tick), on_trouble = std::move(on_trouble)] {
        // The meter reads the GPUs' state only while a span is open.
        const SpanId span = meter.open(Around::more_work);
        GpuUseWatch use_watch(meter);
        std::vector<Gpu> watched;
        double cost_s = 0, cpu_s = thread_cpu_s();
        for (bool is_stopping = false; !is_stopping;) {
          const double now_s = monotonic_s();
          try {
            for (const Gpu& gpu : std::exchange(watched, {})) meter.read_state(gpu);
            watched = tick(use_watch.look(now_s));
          } catch (const std::exception& error) {
            on_trouble(error.what());
          }
          const double cpu_before_s = std::exchange(cpu_s, thread_cpu_s());
          // The mean is over a second of close ticks, since the tick that ends a window costs far more than others.
          cost_s = std::lerp(cost_s, cpu_s - cpu_before_s, kCloseTickS);
          const double every_s =
              watched.empty() ? kTickS : std::clamp(cost_s / kCloseWatchCpuShare, kCloseTickS, kTickS);
          std::unique_lock lock(mutex_);
          const std::chrono::duration<double> pause(now_s + every_s - monotonic_s());
          is_stopping = wake_.wait_for(lock, pause, [&] { return is_stopping_; });
        }
        meter.discard(span);
      }) {}

Ticker::~Ticker() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_all();
  thread_.join();
}

}  // namespace wattune
