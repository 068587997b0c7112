#pragma once

#include "base/error.hpp"

namespace wattune {

// The GPU has no such knob; another knob may serve.
class KnobUnsupported : public Error {
 public:
  explicit KnobUnsupported(const std::string& message) : Error(Fault::device, message) {}
};

// The guardian lacks the privilege; one started through sudo may have it.
class NotPermitted : public Error {
 public:
  explicit NotPermitted(const std::string& message) : Error(Fault::device, message) {}
};

// The machine's service tunes the job in our place.
class ServiceTunes : public NotPermitted {
 public:
  using NotPermitted::NotPermitted;
};

// Someone else is using the GPU; another GPU may serve.
class GpuBusy : public Error {
 public:
  explicit GpuBusy(const std::string& message) : Error(Fault::device, message) {}
};

// That someone is another Wattune.
class GpuHeld : public GpuBusy {
 public:
  using GpuBusy::GpuBusy;
};

// WATTUNE_READ_ONLY is set to anything but 0.
bool is_read_only();
void refuse_if_read_only();

}  // namespace wattune
