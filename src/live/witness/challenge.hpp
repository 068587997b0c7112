#pragma once

#include "live/witness/response.hpp"

namespace wattune {

// GPUs that wait for each other are taken to do so at least this often.
inline constexpr double kLongestSharedStepS = 15;

// Whether one witness has been seen to slow down when one GPU did. It goes by the dips alone, and assumes nothing.
class Challenge {
 public:
  // A witness has to show at least this share of what a dip could have cost, and so clearly that a false one will not
  // do it by chance in a week of dips.
  static constexpr double kLeastShare = 0.15, kDeviationsToPass = 3.5;

  enum class Verdict { open, passed, failed };

  // `share` is by how much the witness slowed in a dip, as a share of what the clock's fall could have done.
  void see(const Gaussian& share);

  Verdict verdict() const { return verdict_; }
  // The witness has slowed nearly as much as the clock fell, so it can hardly be hiding anything.
  bool follows_the_clock() const;

  // Whether a witness that slows by this share at half the clock has plainly stopped following it.
  static bool is_refuted_by(const Gaussian& share);
  // How long a dip to half the clock has to last to decide the case of a witness with this noise and these intervals.
  static double seconds_needed(double noise, double interval_s);

  // Over all its dips.
  Gaussian pooled() const;

 private:
  double weight_ = 0, weighted_sum_ = 0;
  Verdict verdict_ = Verdict::open;
};

}  // namespace wattune
