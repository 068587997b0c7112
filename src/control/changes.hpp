#pragma once

#include <algorithm>
#include <set>

#include "base/clock.hpp"
#include "control/journal.hpp"
#include "device/device.hpp"

namespace wattune {

// Our changes to one GPU. Each is journalled before it is made, and undone only if it is still ours.
class JournalledChanges {
 public:
  // `blank` names the GPU and this guardian, and lists no change.
  JournalledChanges(Controls& controls, Journal& journal, Clock& clock, JournalEntry blank, std::string label);

  // Takes over what a dead guardian's journal lists, and undoes it. True if there was anything from this boot.
  bool recover();

  // `found` is what the control goes back to, unless it was changed before.
  void write(const std::string& control, const ControlValue& value, const ControlValue& found);

  // Tries every other control, whichever fails. What could not be undone stays in the journal.
  void undo_all_but(const std::set<std::string>& kept);

  // Forgets the readable controls that someone else has set since we did, and gives them as they are now.
  Snapshot yield_to_others();

  // From now on the control goes back to this, or is left alone.
  void revise(const std::string& control, const std::optional<ControlValue>& found);
  // An empty text withdraws the doubt.
  void doubt(const std::string& control, const std::string& text);

  const Snapshot& found() const { return entry_.found; }

  // The longest that the card has taken to follow a new clock. It goes into the journal with the next change.
  double clock_delay_s() const { return entry_.clock_delay_s; }
  void note_clock_delay(double seconds) { entry_.clock_delay_s = std::max(entry_.clock_delay_s, seconds); }

  void notice(std::string text) { notices_.push_back(std::move(text)); }
  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 private:
  void save(JournalEntry entry);
  void write_with_retries(const std::string& control, const ControlValue& value);

  Controls& controls_;
  Journal& journal_;
  Clock& clock_;
  JournalEntry entry_;
  std::string label_;
  std::vector<std::string> notices_;
};

}  // namespace wattune
