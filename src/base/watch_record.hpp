// What `auto` keeps of one job or server.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/estimate.hpp"
#include "base/goal.hpp"
#include "base/job_owner.hpp"

namespace wattune {

enum class ProgressSource { none, activity, printed, metrics };
inline constexpr Names<ProgressSource, 4> kProgressNames{"a source of progress",
                                                         {"none", "activity", "printed", "metrics"}};

// "waiting" is for the job to use a GPU, and "measuring" is with the GPU left as found.
enum class WatchPhase { waiting, baseline, tuning, measuring };
inline constexpr Names<WatchPhase, 4> kWatchPhaseNames{"a phase", {"waiting", "baseline", "tuning", "measuring"}};

// How one of a server's latency targets was met.
struct LatencyResult {
  std::string target;
  std::optional<double> share_within;  // for a percentile
  std::optional<double> mean_s;        // for a mean
  std::optional<bool> met;
  std::string engine;  // of a server that has several: the one that did worst
};

// What only a server has.
struct ServerFigures {
  std::string slowdown_of;  // the kind of latency whose mean has grown most
  std::optional<double> output_tokens, requests;
};

// What only a job under a power budget has. The watts are means over its time.
struct BudgetFigures {
  std::optional<double> budget_w, share_w;  // the share is that of all its GPUs
  std::optional<Estimate> slowdown;         // the part that the budget has caused
};

// Means over the time since the point before.
struct TimelinePoint {
  double t_s = 0;
  std::optional<double> core_mhz, power_w, speed;
};

// What a kilowatt-hour costs and emits.
struct Tariff {
  static constexpr double kJoulesInKwh = 3.6e6;

  std::optional<double> price, carbon_g;
};

struct WatchRecord {
  std::string id, workload, device, machine, started_at;
  std::vector<unsigned> gpus;  // as nvidia-smi numbers them
  JobOwner owner;
  Origin origin = Origin::measured;
  Goal goal;
  Tariff tariff;
  double time_s = 0;
  std::optional<double> energy_j, energy_error_j;
  ProgressSource progress = ProgressSource::none;
  std::string progress_detail;
  // For the whole run, trials included.
  std::optional<Estimate> saved_j, slowdown;
  double idle_saved_j = 0;  // the part of the saving that was made while the GPUs were idle
  std::vector<LatencyResult> latencies;
  ServerFigures server;
  BudgetFigures budget;
  // Where nothing could be set: why, and what tuning would be likely to save.
  std::string why_untuned;
  std::optional<Estimate> estimated_saving;
  std::vector<TimelinePoint> timeline;

  // "0,1".
  std::string gpus_text() const;
  // The share of what the default would have used.
  std::optional<Estimate> energy_saving() const;
  // Of a server's tokens or requests. Its idle time is shared out among them.
  std::optional<double> energy_for_each(std::optional<double> count) const;
};

// Each estimate NAME is written as NAME, with NAME_interval beside it.
void to_json(nlohmann::ordered_json& json, const WatchRecord& record);
void from_json(const nlohmann::ordered_json& json, WatchRecord& record);

}  // namespace wattune
