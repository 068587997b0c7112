#pragma once

#include <cmath>
#include <map>

#include "base/estimate.hpp"
#include "live/witness/challenge.hpp"
#include "live/witness/lesson.hpp"

namespace wattune {

// The seconds that some time has lost, and how far to either side the truth may lie.
struct Testimony {
  double shown_s = 0, doubt_s = INFINITY;

  // Each counts by its precision. Their errors have to be unrelated.
  Testimony with(const Testimony& other) const;
  // `worst_s` is the clock bound.
  Estimate lost_s(double worst_s) const;
};

// What one source says of one kind of work, and for which GPUs it is believed.
class Witness {
 public:
  // With several GPUs, a dip of one shows nothing of what a clock does to them all.
  Witness(Source source, ResponsePrior prior, bool has_one_gpu);

  // Gives the idle seconds that turned out to be part of its usual intervals. The work has run without a break since
  // `run_start_s`.
  double see(RateSample sample, double run_start_s);
  // From now on a rung is the clock of the GPU that waits most. It keeps only its challenges.
  void use_slack(ResponsePrior prior) { response_ = Response(std::move(prior)), uses_slack_ = true; }
  // Takes the lesson on if it counts at the same rate. False while its own rate is not known well enough to tell.
  // `rung` is that of the lesson's clock.
  bool weigh(const Lesson& lesson, Rung rung, std::span<const std::size_t> gpus);
  // Its own part of a lesson.
  Lesson lesson_at(Rung rung) const;
  void age() { response_.age(); }

  // Whether its samples are good enough to judge by.
  bool is_ready() const;
  bool may_speak_for(std::size_t gpu) const { return source_.counts_work() || source_.number == gpu; }
  Challenge challenge_on(std::size_t gpu) const;
  bool speaks_for(std::size_t gpu) const;
  bool is_believed() const;
  bool has_changed() const { return response_.has_changed(); }

  Testimony testimony_on(std::span<const Stay> stays) const;
  // How much loss it could hide at a clock that has this worst loss, however long it were watched.
  double hidden_loss(double worst_loss) const;

  double noise() const { return response_.noise_over(interval_s_); }
  double interval_s() const { return interval_s_; }
  double seen_at_s() const { return seen_at_s_; }
  Source source() const { return source_; }

 private:
  // The latest sample without a dip.
  struct Reference {
    double end_s = 0;
    double shortfall = 0;  // of its rate against what was expected, as a logarithm
  };

  double learn(RateSample sample, double run_start_s);
  void take_as_reference(const RateSample& sample);
  std::optional<Gaussian> answer_to_dip(const RateSample& sample, double run_start_s) const;
  double rise_of_divisor(const RateSample& sample) const;
  bool is_refuted() const;

  Source source_;
  std::vector<double> fall_;
  bool has_one_gpu_, uses_slack_ = false;
  Response response_;
  std::map<std::size_t, Challenge> challenges_;  // by GPU
  std::map<std::size_t, double> dipped_at_s_;
  double interval_s_ = 0, seen_at_s_ = 0;
  std::optional<double> working_share_, divisor_;
  std::optional<Reference> reference_;
};

}  // namespace wattune
