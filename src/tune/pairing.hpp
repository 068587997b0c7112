// The statistics of comparing a setting with the default from runs that alternate between them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

namespace wattune {

// One run's figures, for one unit of work.
struct Figures {
  double time_s = 0;                   // the time that decides
  std::optional<double> other_time_s;  // the whole run's where that is the working span's, and the other way round
  std::optional<double> energy_j;      // with the host's share
  std::optional<double> gpu_energy_j, whole_energy_j;
  double span_s = 0;  // over which the energy was drawn
  // Errors of the meter, as shares. They may repeat from run to run.
  double time_error = 0, energy_error = 0;
};

using Series = std::function<std::optional<double>(const Figures&)>;

// The deviation of a figure's logarithm over one run.
struct Scatter {
  double deviation = 0;
  double degrees_of_freedom = 0;

  // How many deviations an error stays below with this probability.
  double factor(double probability) const;
};

// The logarithm of a ratio of two means.
struct LogRatio {
  double value = 0;
  double standard_error = 0;
  Scatter scatter;
  double base = 0;  // the mean that it is relative to

  // The truth is below this with that probability.
  double bound(double probability) const { return value + scatter.factor(probability) * standard_error; }
};

class PairedRuns {
 public:
  struct Entry {
    std::size_t setting = 0;
    bool picks = false;  // the search used it to pick a winner, so it cannot also prove that winner
    Figures figures;
  };

  // How much each entry counts on each side of a comparison.
  struct Pairing {
    std::map<std::size_t, double> candidate, reference;
    std::size_t blocks = 0;
  };

  void add(Entry entry);
  // The runs on either side of this are no neighbours in time.
  void interrupt();

  // A block is a stretch at the candidate with the reference just before and after it, so that steady drift cancels.
  Pairing pair(std::size_t candidate, std::size_t reference) const;

  std::optional<LogRatio> ratio(const Pairing& pairing, const Series& series) const;
  // The weighted mean over one side.
  std::optional<double> mean(const std::map<std::size_t, double>& side, const Series& series) const;

  // From the differences between each run and the one before it at the same setting, which drift hardly touches.
  Scatter scatter(const Series& series) const;

 private:
  struct Stretch {
    std::size_t setting, first, end;
    bool picks;

    double runs() const { return static_cast<double>(end - first); }
  };

  std::vector<Stretch> stretches() const;
  void add_block(Pairing& pairing, const Stretch& at_candidate, const std::vector<const Stretch*>& flanks) const;
  static Pairing normalised(Pairing pairing);

  std::vector<Entry> entries_;
};

}  // namespace wattune
