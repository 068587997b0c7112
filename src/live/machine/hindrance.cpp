#include "live/machine/hindrance.hpp"

#include "device/knob_errors.hpp"

namespace wattune {
namespace {

template <class Kind>
bool is_a(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

}  // namespace

WhyUntuned why_untuned_after(const std::exception& error) {
  if (is_a<ServiceTunes>(error) || is_a<GpuHeld>(error)) return {Hindrance::held_by_another, error.what()};
  if (is_a<GpuBusy>(error)) return {Hindrance::shared, error.what()};
  if (is_a<NotPermitted>(error) || is_read_only()) return {Hindrance::no_permission, error.what()};
  return {is_a<KnobUnsupported>(error) ? Hindrance::no_control : Hindrance::failure, error.what()};
}

}  // namespace wattune
