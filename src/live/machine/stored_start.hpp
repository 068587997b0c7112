#pragma once

#include "base/best.hpp"
#include "live/account.hpp"
#include "live/gpu_sense.hpp"
#include "meter/signature_blocks.hpp"

namespace wattune {

// The first moments of `run`, which takes a stored result at its word while the job looks like the one that was tuned.
class StoredStart {
 public:
  // A small change in the job does not show in its power, so the trust ends after this much work in any case.
  static constexpr double kTrustedS = 30;

  StoredStart(Best best, const Sensors& sensors);

  // False once the result is no longer to be trusted.
  bool see(double now_s, std::span<const GpuSignals> gpus);
  bool has_seen_other_work() const;

  // What the account starts from.
  double work_s() const { return work_s_; }
  Price price() const;

 private:
  Best best_;
  Sensors sensors_;
  std::vector<SignatureBlocks> blocks_;
  std::optional<double> last_s_;
  double work_s_ = 0, joules_ = 0, vouched_s_ = 0;
  std::size_t mismatches_ = 0;  // more than matches, of late
};

}  // namespace wattune
