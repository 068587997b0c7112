#pragma once

#include "control/hold.hpp"

namespace wattune {

// The limits of a power budget, through the guardian that the jobs' own holds share. They stay in force while those
// come, go and lapse, and end with this or with the process.
class PowerCaps {
 public:
  struct Range {
    double lowest_w = 0, found_w = 0;  // the same where the limit cannot be set
    bool can_set_clock = false;
  };

  // Throws as a GpuHold does, and if a GPU has no power limit. `options` has a place for the kept guardian.
  PowerCaps(const Selection& selection, const HoldOptions& options);
  PowerCaps(const PowerCaps&) = delete;
  PowerCaps& operator=(const PowerCaps&) = delete;
  ~PowerCaps();

  const std::vector<Range>& ranges() const { return ranges_; }
  // Looks for an administrator's clock locks under a load of our own. It comes before `let_jobs_hold`.
  void survey_clocks();
  void let_jobs_hold() { hold_.reset(); }

  // One for each GPU. No power limit is raised until all that are to fall have done so. Throws if that fails.
  void set(const std::vector<Setting>& caps);
  // Throws if the guardian has died, or has not been able to keep a cap.
  void check();
  bool is_intact() const { return guardian_->alive(); }

 private:
  HoldStatus ask(const char* op, std::size_t gpu, const Setting& cap = {});

  std::vector<Gpu> gpus_;
  std::unique_ptr<GpuHold> hold_;
  std::shared_ptr<GuardianClient> guardian_;
  std::vector<Range> ranges_;
  std::vector<Setting> caps_;  // empty while it is not known what a GPU has
};

}  // namespace wattune
