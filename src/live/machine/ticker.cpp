#include "live/machine/ticker.hpp"

#include "live/glance.hpp"
#include "os/host.hpp"

namespace wattune {

Ticker::Ticker(Meter& meter, Tick tick, std::function<void(const std::string&)> on_trouble)
    : thread_([this, &meter, tick = std::move(tick), on_trouble = std::move(on_trouble)] {
        // The meter reads the GPUs' state only while a span is open.
        const SpanId span = meter.open(Around::more_work);
        GpuUseWatch use_watch(meter);
        for (bool is_stopping = false; !is_stopping;) {
          const double now_s = monotonic_s();
          try {
            tick(use_watch.look(now_s));
          } catch (const std::exception& error) {
            on_trouble(error.what());
          }
          std::unique_lock lock(mutex_);
          const std::chrono::duration<double> pause(now_s + kTickS - monotonic_s());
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
