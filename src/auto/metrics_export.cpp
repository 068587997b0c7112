#include "auto/metrics_export.hpp"

#include "base/json.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

// No name in Kubernetes is longer.
constexpr std::size_t kLongestLabel = 253;

// Without control characters, a JSON string is escaped just as a label has to be, and is valid UTF-8.
std::string label(const char* name, const std::string& text) {
  return fmt::format("{}={}", name, json_text(printable(text).substr(0, kLongestLabel)));
}

std::string labels_of(const Gpu& gpu) {
  return join({label("gpu", std::to_string(gpu.index)), label("uuid", gpu.uuid), label("model", gpu.name)}, ",");
}

// The command line stays out of it, since it may hold a key.
std::string labels_of(const WatchView& view) {
  const JobOwner& owner = view.record.owner;
  return join({label("gpus", view.record.gpus_text()), label("program", view.program), label("user", owner.user),
               label("slurm_job", owner.slurm_job), label("pod", owner.pod), label("namespace", owner.pod_namespace)},
              ",");
}

std::optional<double> value_of(const std::optional<Estimate>& estimate) {
  return estimate ? std::optional(estimate->value) : std::nullopt;
}

class PrometheusPage {
 public:
  void begin(const char* name, const char* help) {
    name_ = name;
    series_.clear();
    text_ +=
        fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, name_.ends_with("_total") ? "counter" : "gauge");
  }

  // What is unknown is left out, and so is a second series with the same labels, which would spoil the page.
  void add(const std::string& labels, std::optional<double> value) {
    if (value && series_.insert(labels).second)
      text_ += fmt::format("{}{} {}\n", name_, labels.empty() ? "" : "{" + labels + "}", *value);
  }

  const std::string& text() const { return text_; }

 private:
  std::string name_, text_;
  std::set<std::string> series_;
};

void add_gpus(PrometheusPage& page, const Meter& meter, const std::vector<WatchView>& views) {
  const std::vector<Gpu>& gpus = meter.gpus();
  const std::vector<GpuGlance> glances = meter.glances();
  const auto for_each_gpu = [&](const char* name, const char* help, const auto& figure_of) {
    page.begin(name, help);
    for (std::size_t i = 0; i < gpus.size(); ++i) page.add(labels_of(gpus[i]), figure_of(glances[i]));
  };
  for_each_gpu("wattune_gpu_energy_joules_total", "Energy that the GPU has used since Wattune began.",
               [](const GpuGlance& one) { return one.drawn_s > 0 ? std::optional(one.drawn_j) : std::nullopt; });
  for_each_gpu("wattune_gpu_power_watts", "The GPU's latest power reading.",
               [](const GpuGlance& one) { return one.power_w; });
  for_each_gpu("wattune_gpu_core_clock_hertz", "The GPU's core clock.", [](const GpuGlance& one) {
    return one.state.core_mhz ? std::optional(1e6 * *one.state.core_mhz) : std::nullopt;
  });

  const auto view_on = [&](const Gpu& gpu) {
    return std::ranges::find_if(
        views, [&](const WatchView& one) { return std::ranges::count(one.gpus, gpu.uuid, &Gpu::uuid) > 0; });
  };
  page.begin("wattune_gpu_phase", "1 for what Wattune is doing with the GPU, and 0 for the other phases.");
  for (const Gpu& gpu : gpus) {
    const WatchPhase now = view_on(gpu) == views.end() ? WatchPhase::waiting : view_on(gpu)->phase;
    for (const WatchPhase phase :
         {WatchPhase::waiting, WatchPhase::baseline, WatchPhase::tuning, WatchPhase::measuring})
      page.add(labels_of(gpu) + "," + label("phase", kWatchPhaseNames.of(phase)), phase == now ? 1 : 0);
  }
}

void add_jobs(PrometheusPage& page, const std::vector<WatchView>& views) {
  const auto for_each_job = [&](const char* name, const char* help, const auto& figure_of) {
    page.begin(name, help);
    for (const WatchView& view : views) page.add(labels_of(view), figure_of(view.record));
  };
  for_each_job("wattune_job_energy_joules_total", "Energy that the job's GPUs have used.",
               [](const WatchRecord& job) { return job.energy_j; });
  for_each_job("wattune_job_saved_energy_joules",
               "Energy saved on the job so far. It is an estimate, and can be revised down.",
               [](const WatchRecord& job) { return value_of(job.saved_j); });
  for_each_job("wattune_job_energy_saving_ratio",
               "The share of the job's energy that has been saved so far, trials included.",
               [](const WatchRecord& job) { return value_of(job.energy_saving()); });
  for_each_job("wattune_job_slowdown_ratio", "By how much the job has been slowed so far, trials included.",
               [](const WatchRecord& job) { return value_of(job.slowdown); });
  for_each_job("wattune_job_slowdown_limit_ratio", "The job's limit, if it has one.",
               [](const WatchRecord& job) { return job.goal.max_slowdown; });
  for_each_job("wattune_job_budget_slowdown_ratio", "The part of the slowdown that the power budget has caused.",
               [](const WatchRecord& job) { return value_of(job.budget.slowdown); });
  for_each_job("wattune_job_output_tokens_total", "Tokens that the server has put out.",
               [](const WatchRecord& job) { return job.server.output_tokens; });
  for_each_job("wattune_job_energy_per_token_joules", "The server's energy so far, for each token that it has put out.",
               [](const WatchRecord& job) { return job.energy_for_each(job.server.output_tokens); });

  page.begin("wattune_job_evidence", "1 for what the job's speed is judged by.");
  for (const WatchView& view : views)
    page.add(labels_of(view) + "," + label("evidence", kProgressNames.of(view.record.progress)), 1);
  page.begin("wattune_job_untuned", "1 for the reason for which the job's GPUs are not tuned, while there is one.");
  for (const WatchView& view : views) {
    if (view.hindrance != Hindrance::none)
      page.add(labels_of(view) + "," + label("reason", kHindranceNames.of(view.hindrance)), 1);
  }
}

void add_budget(PrometheusPage& page, const BudgetView& budget, const std::vector<Gpu>& gpus) {
  page.begin("wattune_power_budget_watts", "The power budget.");
  page.add("", budget.budget_w);
  page.begin("wattune_power_budget_kept", "1 while the budget is kept, and 0 while it cannot be.");
  page.add("", budget.why_not_kept.empty() ? 1 : 0);
  page.begin("wattune_power_budget_enforced",
             "1 if the cards' own limits keep the budget, and 0 if only their clocks do.");
  page.add("", budget.is_enforced ? 1 : 0);
  page.begin("wattune_gpu_power_share_watts", "The GPU's power limit under the budget.");
  for (std::size_t i = 0; i < gpus.size(); ++i) page.add(labels_of(gpus[i]), budget.shares_w[i]);
}

void add_targets(PrometheusPage& page, const std::vector<WatchView>& views) {
  const auto for_each_target = [&](const char* name, const char* help, const auto& figure_of) {
    page.begin(name, help);
    for (const WatchView& view : views) {
      for (const LatencyResult& result : view.record.latencies)
        page.add(labels_of(view) + "," + label("target", result.target), figure_of(result));
    }
  };
  for_each_target("wattune_job_target_attainment_ratio",
                  "The share of the worst engine's latencies within a percentile's target.",
                  [](const LatencyResult& one) { return one.share_within; });
  for_each_target("wattune_job_target_mean_seconds", "The worst engine's mean latency, for a target on the mean.",
                  [](const LatencyResult& one) { return one.mean_s; });
  for_each_target("wattune_job_target_met",
                  "1 if the target has been met so far, and 0 if missed. Absent while that is not proven.",
                  [](const LatencyResult& one) { return one.met ? std::optional<double>(*one.met) : std::nullopt; });
}

}  // namespace

std::string prometheus_page(const Watcher& watcher) {
  std::vector<WatchView> views = watcher.views();
  std::erase_if(views, [](const WatchView& view) { return view.gpus.empty(); });
  PrometheusPage page;
  add_gpus(page, watcher.meter(), views);
  add_jobs(page, views);
  if (const auto budget = watcher.budget()) add_budget(page, *budget, watcher.meter().gpus());
  add_targets(page, views);
  page.begin("wattune_saved_energy_joules",
             "Energy saved on all jobs since Wattune began. It is an estimate, and can be revised down.");
  page.add("", watcher.saved_j());
  return page.text();
}

}  // namespace wattune
