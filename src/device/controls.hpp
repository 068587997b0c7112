#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/setting.hpp"

namespace wattune {

// What one of a vendor's controls holds. Only the vendor knows what the numbers mean, except that a clock lock holds
// its floor and its ceiling in MHz, or nothing when it is off.
using ControlValue = std::vector<unsigned>;

// Controls by their vendor's name for them.
using Snapshot = std::map<std::string, ControlValue>;

enum class Availability { none, on_request, usual };
inline constexpr Names<Availability, 3> kAvailabilityNames{"an availability", {"none", "on_request", "usual"}};

// The ways to change one GPU. Only the guardian writes through them.
class Controls {
 public:
  virtual ~Controls() = default;

  // The writes that reach a supported setting. A knob always gets the same control, whatever else is set with it.
  // Where one control sets two knobs, the one that the setting lacks stays at its ceiling.
  virtual Snapshot plan(const Setting& setting, const Setting& ceiling) const = 0;

  // Throws KnobUnsupported or NotPermitted where the driver refuses, and so has changed nothing. Later plans avoid a
  // control that proved unsupported.
  virtual void write(const std::string& control, const ControlValue& value) = 0;

  // The clock lock that sets this knob, if it is one that cannot be read back.
  virtual std::optional<std::string> unreadable_lock(std::string_view knob) const = 0;

  // Later plans leave this control alone, and use another for its knob if there is one.
  virtual void avoid(const std::string& control) = 0;
  // Every control may be tried again.
  virtual void stop_avoiding() {}

  // All the controls that can be read back, as they are now.
  virtual Snapshot snapshot() const = 0;

  // Whether a readable control can hold `now` through nothing but our writes. Otherwise someone else has set it.
  virtual bool could_be_ours(const std::string& /*control*/, const ControlValue& now,
                             const std::vector<ControlValue>& written, const ControlValue& /*found*/) const {
    return std::ranges::count(written, now) > 0;
  }

  // The limits that a control's value puts on the knobs, such as an administrator's power cap.
  virtual Setting limits_in(const std::string& control, const ControlValue& value) const = 0;

  // As far as is known from the writes so far.
  virtual Availability availability(std::string_view knob) const = 0;

  // Changes nothing. Throws NotPermitted.
  virtual void test_permission() = 0;

  // A shell command with which an administrator can make this write.
  virtual std::string command_for(const std::string& control, const ControlValue& value) const = 0;
};

}  // namespace wattune
