#pragma once

#include "meter/signature_blocks.hpp"
#include "rerun/command_runner.hpp"
#include "tune/setting_watch.hpp"

namespace wattune {

// Watches the job of `run` at its stored setting, and goes back to the default when it is no longer the job that was
// tuned, or computes on other GPUs.
class RunWatch {
 public:
  RunWatch(const Best& best, Setting knobs, GpuHold& hold, const std::vector<Gpu>& visible);

  // Call it a few times a second.
  void look(const Job& job);

  bool has_always_held() const { return has_always_held_; }

 private:
  struct Held {
    Gpu gpu;
    SignatureBlocks blocks;
    SettingWatch watch;
    bool wants_setting = true;
  };

  std::optional<Gpu> other_gpu_in_use(const Job& job);

  Setting knobs_;
  GpuHold& hold_;
  std::vector<Held> held_;
  std::vector<std::pair<Gpu, int>> others_;  // with the looks in a row at which each was working
  bool is_held_ = true, has_always_held_ = true, has_given_up_ = false;
};

}  // namespace wattune
