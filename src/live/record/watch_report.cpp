#include "live/record/watch_report.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace wattune {
namespace {

// Such a figure is known only roughly, so its interval comes first.
bool is_wide(const Estimate& share) { return share.high - share.low > std::max(0.01, std::abs(share.value)); }

std::string share_with_range(const Estimate& share) {
  if (share.error() == 0) return percent_text(share.value);
  if (is_wide(share))
    return fmt::format("{} to {} (about {})", percent_text(share.low), percent_text(share.high),
                       percent_text(share.value));
  return fmt::format("{} ({} to {})", percent_text(share.value), percent_text(share.low), percent_text(share.high));
}

std::string latency_text(const LatencyResult& result) {
  const char* verdict = !result.met ? "not proven" : *result.met ? "met" : "MISSED";
  const std::string figure = result.share_within ? fmt::format(", with {} within it", percent_text(result.share_within))
                             : result.mean_s     ? ", at " + duration_text(result.mean_s)
                                                 : "";
  return fmt::format("{}: {}{}{}", result.target, verdict, figure,
                     result.engine.empty() ? "" : ", at worst, on " + printable(result.engine));
}

std::string energy_for_work_text(const WatchRecord& record) {
  std::vector<std::string> parts;
  for (const auto& [count, what] :
       {std::pair{record.server.output_tokens, "output token"}, {record.server.requests, "request"}}) {
    if (const auto joules = record.energy_for_each(count))
      parts.push_back(fmt::format("{} for each {}", energy_text(joules), what));
  }
  return join(parts, ", and ");
}

}  // namespace

std::string evidence_text(ProgressSource source, const std::string& detail) {
  switch (source) {
    case ProgressSource::printed: return fmt::format("the job's progress, '{}'", detail);
    case ProgressSource::activity: return fmt::format("the GPU's {}", detail);
    case ProgressSource::metrics: return fmt::format("the metrics of {}", detail);
    case ProgressSource::none: break;
  }
  return "the clock alone, since a job slows no more than its clock does";
}

std::string watch_summary(const WatchRecord& record) {
  std::string text;
  const auto line = [&](const char* title, const std::string& value) {
    text += fmt::format("{:<12}{}\n", title, value);
  };
  const JobOwner& owner = record.owner;
  if (!owner.slurm_job.empty()) line("Slurm job", fmt::format("{}, of {}", owner.slurm_job, printable(owner.user)));
  if (!owner.pod.empty()) line("Pod", printable(owner.pod_namespace + "/" + owner.pod));
  line("Time", duration_text(record.time_s));
  line("GPU energy",
       energy_text(record.energy_j, record.energy_error_j) + (record.energy_j ? " on " + record.device : ""));
  if (const std::string each = energy_for_work_text(record); !each.empty()) line("", each);
  const auto saving = record.energy_saving();
  const bool was_tuned = record.progress != ProgressSource::none ||
                         (record.saved_j ? record.saved_j->error() > 0 : record.why_untuned.empty());
  if (was_tuned) {
    line("Saved", saving ? fmt::format("{}{}, which is {}", is_wide(*saving) ? "about " : "",
                                       energy_text(record.saved_j.value().value), share_with_range(*saving))
                         : "unknown: too little was measured at the default to compare with");
    if (saving && record.idle_saved_j >= 0.001 * record.energy_j.value())
      line("", fmt::format("{} of that while the GPU was idle", energy_text(record.idle_saved_j)));
    const std::string& kind = record.server.slowdown_of;
    const auto& limit = record.goal.max_slowdown;
    line("Slowdown", (record.slowdown ? share_with_range(*record.slowdown) : "unknown") +
                         (kind.empty() ? "" : fmt::format(" in the mean {} latency at equal load", kind)) +
                         (limit ? fmt::format(", with a limit of {}", percent_text(limit)) : ""));
    line("Judged by", evidence_text(record.progress, record.progress_detail));
  }
  if (const BudgetFigures& budget = record.budget; budget.budget_w) {
    const std::string cost = !budget.slowdown ? "What that cost is unknown"
                             : budget.slowdown->high == 0
                                 ? "That never held it back"
                                 : "Its part of the slowdown is " + share_with_range(*budget.slowdown);
    line("Budget",
         fmt::format("{} of {} on average. {}", power_text(budget.share_w), power_text(budget.budget_w), cost));
  }
  for (const LatencyResult& result : record.latencies) line("Latency", latency_text(result));
  const auto at_rate = [&](const char* title, std::optional<double> rate, const char* unit) {
    if (!rate || !record.energy_j) return;
    const auto amount = [&](double joules) {
      return fmt::format("{:.4g}{}", *rate * joules / Tariff::kJoulesInKwh, unit);
    };
    line(title, amount(*record.energy_j) +
                    (saving ? fmt::format(", with {} saved", amount(record.saved_j.value().value)) : ""));
  };
  at_rate("Cost", record.tariff.price, "");
  at_rate("CO2", record.tariff.carbon_g, " g");
  if (!record.why_untuned.empty())
    line(was_tuned && !record.budget.budget_w ? "Stopped"
         : record.saved_j                     ? "Not tuned"
                                              : "Measured",
         record.why_untuned);
  if (!was_tuned && record.why_untuned.empty()) line("Saved", "nothing: the GPU never left its default");
  if (const auto& range = record.estimated_saving) {
    line("Could save",
         fmt::format("{} to {}. That is an estimate from the memory's utilisation and 17 programs on an A100,",
                     percent_text(range->low), percent_text(range->high)));
    line("", "for which such a range held about four times in five.");
  }
  return text;
}

std::string name_among_jobs(const WatchRecord& record) {
  const JobOwner& owner = record.owner;
  const std::string whose = !owner.pod.empty()         ? owner.pod_namespace + "/" + owner.pod
                            : !owner.slurm_job.empty() ? fmt::format("{}, Slurm job {}", owner.user, owner.slurm_job)
                                                       : owner.user;
  return (record.gpus.empty() ? "A new job" : "GPU " + record.gpus_text()) +
         (whose.empty() ? "" : " (" + printable(whose) + ")");
}

std::string watch_status(const WatchRecord& record, WatchPhase phase, std::optional<double> core_mhz) {
  std::string text = fmt::format("{} after {}", kWatchPhaseNames.of(phase), duration_text(record.time_s));
  if (phase == WatchPhase::waiting) return text + ": the job has not kept a GPU busy yet";
  if (core_mhz) text += fmt::format(", at {} MHz", *core_mhz);
  if (record.energy_j) text += fmt::format("; {} used", energy_text(record.energy_j));
  if (const auto saving = record.energy_saving(); saving && phase != WatchPhase::measuring) {
    const auto brief = [](const Estimate& share) {
      return is_wide(share) ? percent_text(share.low) + " to " + percent_text(share.high) : percent_text(share.value);
    };
    text += fmt::format(", {} saved", brief(*saving));
    if (record.slowdown) text += fmt::format(", {} slower", brief(*record.slowdown));
  }
  return text;
}

Document watch_document(const WatchRecord& record) { return {Document::kWatch, record.id, json_text(record)}; }

}  // namespace wattune
