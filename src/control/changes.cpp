#include "control/changes.hpp"

#include <algorithm>

#include "device/knob_errors.hpp"

namespace wattune {

JournalledChanges::JournalledChanges(Controls& controls, Journal& journal, Clock& clock, JournalEntry blank,
                                     std::string label)
    : controls_(controls), journal_(journal), clock_(clock), entry_(std::move(blank)), label_(std::move(label)) {}

bool JournalledChanges::recover() {
  const auto abandoned = journal_.read(entry_.uuid);
  if (!abandoned) return false;
  const bool is_current = abandoned->boot == entry_.boot;
  if (is_current) {
    if (abandoned->vendor != entry_.vendor)
      throw device_error("the journal of {} is for a GPU from '{}'", label_, excerpt(abandoned->vendor));
    entry_.found = abandoned->found;
    entry_.written = abandoned->written;
    entry_.clock_delay_s = abandoned->clock_delay_s;
    for (const auto& [control, text] : abandoned->doubts) notice(text);
  }
  undo_all_but({});
  journal_.write(entry_);
  return is_current;
}

void JournalledChanges::save(JournalEntry entry) {
  journal_.write(entry);
  entry_ = std::move(entry);
}

void JournalledChanges::write(const std::string& control, const ControlValue& value, const ControlValue& found) {
  const JournalEntry before = entry_;
  const Snapshot readable = controls_.snapshot();
  JournalEntry next = entry_;
  const bool is_first = next.found.emplace(control, found).second;
  // A crash may come on either side of the write, so both values count as ours.
  if (readable.contains(control)) next.written[control] = {readable.at(control), value};
  if (is_first || readable.contains(control)) save(next);
  // After any other error the write may have happened, so its entry stays.
  try {
    controls_.write(control, value);
  } catch (const KnobUnsupported&) {
    save(before);
    throw;
  } catch (const NotPermitted&) {
    save(before);
    throw;
  }
  const Snapshot after = controls_.snapshot();
  if (!after.contains(control)) return;
  // The driver may round what it was given.
  entry_.written[control] = {value, after.at(control)};
  if (after.at(control) != value) journal_.write(entry_);
}

Snapshot JournalledChanges::yield_to_others() {
  Snapshot theirs = entry_.written.empty() ? Snapshot{} : controls_.snapshot();
  std::erase_if(theirs, [&](const auto& now) {
    const auto ours = entry_.written.find(now.first);
    const auto found = entry_.found.find(now.first);
    return ours == entry_.written.end() ||
           controls_.could_be_ours(now.first, now.second, ours->second,
                                   found != entry_.found.end() ? found->second : ControlValue{});
  });
  for (const auto& [control, value] : theirs) {
    const Setting limits = controls_.limits_in(control, value);
    if (value != entry_.found[control]) {
      notice(fmt::format("Someone else has set {} to {}. Wattune keeps that, and stays below it.", label_,
                         limits.empty() ? "its default clocks" : to_text(limits)));
    }
    entry_.found.erase(control);
    entry_.written.erase(control);
  }
  // A journal that is out of date does no harm here, since a later restore makes the same comparison.
  try {
    if (!theirs.empty()) journal_.write(entry_);
  } catch (const Error&) {
  }
  return theirs;
}

void JournalledChanges::revise(const std::string& control, const std::optional<ControlValue>& found) {
  found ? void(entry_.found[control] = *found) : void(entry_.found.erase(control));
  entry_.doubts.erase(control);
  journal_.write(entry_);
}

void JournalledChanges::doubt(const std::string& control, const std::string& text) {
  JournalEntry next = entry_;
  text.empty() ? void(next.doubts.erase(control)) : void(next.doubts[control] = text);
  if (next.doubts != entry_.doubts) save(next);
}

void JournalledChanges::write_with_retries(const std::string& control, const ControlValue& value) {
  for (int attempt = 1;; ++attempt) {
    try {
      return controls_.write(control, value);
    } catch (const KnobUnsupported&) {
      return;  // then the journalled change cannot have been made either
    } catch (const Error&) {
      if (attempt == 4) throw;
      clock_.sleep_for_s(0.05 * attempt);
    }
  }
}

void JournalledChanges::undo_all_but(const std::set<std::string>& kept) {
  yield_to_others();
  std::vector<std::string> failures;
  const std::size_t undone = std::erase_if(entry_.found, [&](const auto& change) {
    if (kept.contains(change.first)) return false;
    try {
      write_with_retries(change.first, change.second);
    } catch (const Error& error) {
      failures.emplace_back(error.what());
      return false;
    }
    entry_.written.erase(change.first);
    return true;
  });
  if (!failures.empty()) throw device_error("{} was not restored: {}", label_, join(failures, "; "));
  if (undone > 0) journal_.write(entry_);
}

}  // namespace wattune
