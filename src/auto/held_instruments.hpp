#pragma once

#include "live/driver.hpp"
#include "live/gpu_clocks.hpp"
#include "meter/meter.hpp"

namespace wattune {

// A hold's GPUs, measured by a meter that may serve others too.
class HeldInstruments : public Instruments {
 public:
  HeldInstruments(Meter& meter, GpuHold& hold) : meter_(meter), hold_(hold) {}
  HeldInstruments(const HeldInstruments&) = delete;
  HeldInstruments& operator=(const HeldInstruments&) = delete;
  ~HeldInstruments() override { drop_span(); }

  // The GPUs are left as found for this setting.
  void name_default(Setting setting) { default_ = std::move(setting); }

  void set(const Setting& setting) override;
  void see(Window& window) override { clocks_.see(window); }
  void open_span() override;
  void close_span() override { meter_.close(span_.value()); }
  // Throws if the GPUs keep failing to follow their setting.
  std::optional<Measurement> take_span() override;

  Delays delays() const;

 private:
  void drop_span();

  Meter& meter_;
  GpuHold& hold_;
  Setting default_;
  GpuClocks clocks_;
  std::optional<SpanId> span_;
  int failures_ = 0;
};

}  // namespace wattune
