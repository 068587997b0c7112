#pragma once

#include "base/setting.hpp"
#include "control/guardian/gpu_lock.hpp"
#include "control/journal.hpp"
#include "device/gpu.hpp"

namespace wattune {

// A locked GPU, each change to which is journalled before it is made.
class HeldGpu {
 public:
  // First undoes whatever a dead guardian's journal lists. `found` names the clock locks that were there.
  HeldGpu(Gpu gpu, GpuLock lock, const Setting& found);

  bool recovered() const { return recovered_; }

  // Writes a value that the GPU already has.
  void test_permission() const;

  void set(const Setting& wanted);

  // Tries every control, whichever fails. What could not be undone stays in the journal.
  void restore() { undo_all_but({}); }

 private:
  Writes plan(const Setting& setting) const;
  std::vector<unsigned> found_arguments(Control control) const;
  void apply(const Writes& writes);
  void undo_all_but(const Writes& kept);

  Gpu gpu_;
  GpuLock lock_;
  std::string folder_ = state_folder();
  JournalEntry journal_;
  bool recovered_ = false;
  Knobs knobs_;  // as found
  Setting ceiling_;
  Setting found_locks_;
};

}  // namespace wattune
