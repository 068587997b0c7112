#include "auto/metrics_export.hpp"

#include "base/json.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

// Without control characters, a JSON string is escaped just as a label has to be, and is valid UTF-8.
std::string label(const char* name, const std::string& text) {
  return fmt::format("{}={}", name, json_text(printable(text)));
}

std::string labels_of(const Gpu& gpu) {
  return join({label("gpu", std::to_string(gpu.index)), label("uuid", gpu.uuid), label("model", gpu.name)}, ",");
}

// The command line stays out of it, since it may hold a key.
std::string labels_of(const WatchView& view) {
  std::vector<std::string> indices;
  for (const Gpu& gpu : view.gpus) indices.push_back(std::to_string(gpu.index));
  return join({label("gpus", join(indices, ",")), label("program", view.program)}, ",");
}

class PrometheusPage {
 public:
  void begin(const char* name, const char* type, const char* help) {
    name_ = name;
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  }

  // What is unknown is left out.
  void add(const std::string& labels, std::optional<double> value) {
    if (value) text_ += fmt::format("{}{} {}\n", name_, labels.empty() ? "" : "{" + labels + "}", *value);
  }

  const std::string& text() const { return text_; }

 private:
  std::string name_, text_;
};

}  // namespace

std::string prometheus_page(const Watcher& watcher) {
  const std::vector<Gpu>& gpus = watcher.meter().gpus();
  const std::vector<GpuGlance> glances = watcher.meter().glances();
  std::vector<WatchView> views = watcher.views();
  std::erase_if(views, [](const WatchView& view) { return view.gpus.empty(); });
  PrometheusPage page;
  const auto for_each_gpu = [&](const auto& value_of) {
    for (std::size_t i = 0; i < gpus.size(); ++i) page.add(labels_of(gpus[i]), value_of(glances[i]));
  };
  const auto for_each_job = [&](const auto& estimate_of) {
    for (const WatchView& view : views) {
      if (const auto estimate = estimate_of(view.record)) page.add(labels_of(view), estimate->value);
    }
  };

  page.begin("wattune_gpu_energy_joules_total", "counter", "Energy that the GPU has used since Wattune began.");
  for_each_gpu([](const GpuGlance& one) { return one.drawn_s > 0 ? std::optional(one.drawn_j) : std::nullopt; });
  page.begin("wattune_gpu_power_watts", "gauge", "The GPU's latest power reading.");
  for_each_gpu([](const GpuGlance& one) { return one.power_w; });
  page.begin("wattune_gpu_core_clock_hertz", "gauge", "The GPU's core clock.");
  for_each_gpu([](const GpuGlance& one) {
    return one.state.core_mhz ? std::optional(1e6 * *one.state.core_mhz) : std::nullopt;
  });
  page.begin("wattune_gpu_phase", "gauge", "1 for what Wattune is doing with the GPU, and 0 for the other phases.");
  for (const Gpu& gpu : gpus) {
    const auto view = std::ranges::find_if(
        views, [&](const WatchView& one) { return std::ranges::count(one.gpus, gpu.uuid, &Gpu::uuid) > 0; });
    for (const WatchPhase phase :
         {WatchPhase::waiting, WatchPhase::baseline, WatchPhase::tuning, WatchPhase::measuring}) {
      page.add(labels_of(gpu) + "," + label("phase", kWatchPhaseNames.of(phase)),
               phase == (view == views.end() ? WatchPhase::waiting : view->phase) ? 1 : 0);
    }
  }
  page.begin("wattune_job_energy_saving_ratio", "gauge",
             "The share of the job's energy that has been saved so far, trials included.");
  for_each_job([](const WatchRecord& record) { return record.energy_saving(); });
  page.begin("wattune_job_slowdown_ratio", "gauge", "By how much the job has been slowed so far, trials included.");
  for_each_job([](const WatchRecord& record) { return record.slowdown; });
  page.begin("wattune_saved_energy_joules", "gauge",
             "Energy saved on all jobs since Wattune began. It is an estimate, and can be revised down.");
  page.add("", watcher.saved_j());
  return page.text();
}

}  // namespace wattune
