#pragma once

#include <deque>

#include "base/best.hpp"
#include "tune/ledger.hpp"

namespace wattune {

// Watches a job that runs at a stored setting. The setting was proven for one kind of work, so it is held only while
// the job looks like that work, or while the ledger can pay for the doubt.
class SettingWatch {
 public:
  explicit SettingWatch(const Best& best);

  // One block of steady work, at the setting or at the default. True if the setting is to be held from now on.
  bool see(const WorkSignature& block, double seconds, bool is_held);

 private:
  Best best_;
  Ledger ledger_;
  bool was_held_ = true, is_safe_for_any_work_ = false;
  std::deque<bool> recent_matches_;
  double unlike_s_ = 0;
};

}  // namespace wattune
