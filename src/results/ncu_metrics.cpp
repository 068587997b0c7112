#include "results/ncu_metrics.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "results/kernel_rows.hpp"

namespace wattune {
namespace {

constexpr std::string_view kOccupancyMetric = "sm__warps_active.avg.pct_of_peak_sustained_active";
constexpr std::string_view kInstructionsMetric = "smsp__inst_executed.sum";
constexpr std::string_view kActiveThreadsMetric = "smsp__thread_inst_executed_per_inst_executed.ratio";
constexpr std::string_view kThreadsMetric = "launch__thread_count";
constexpr std::string_view kBlockSizeMetric = "launch__block_size";

constexpr auto kDetailsLabels =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"duration", kNcuDuration},
                                                                  {"achieved_occupancy", kOccupancyMetric},
                                                                  {"executed_instructions", kInstructionsMetric},
                                                                  {"avg_active_threads_per_warp", kActiveThreadsMetric},
                                                                  {"threads", kThreadsMetric},
                                                                  {"block_size", kBlockSizeMetric},
                                                                  {"grid_size", "launch__grid_size"}});

struct Counterpart {
  const char* counter;
  std::vector<std::string_view> summed;
  double divisor = 1;
  bool with_atomics = false;
};

// nvprof counts an atomic operation in L2 as both a read and a write. They are added where they were collected.
constexpr std::array<std::string_view, 2> kAtomicMetrics{"lts__t_sectors_op_atom.sum", "lts__t_sectors_op_red.sum"};

const std::vector<Counterpart>& counterparts() {
  static const std::vector<Counterpart> all{
      {"achieved_occupancy", {kOccupancyMetric}, 100},
      {"sm_efficiency", {"smsp__cycles_active.avg.pct_of_peak_sustained_elapsed"}, 100},
      {"warp_execution_efficiency", {kActiveThreadsMetric}, kThreadsPerWarp},
      {"dram_read_transactions", {"dram__sectors_read.sum"}},
      {"dram_write_transactions", {"dram__sectors_write.sum"}},
      {"l2_read_transactions", {"lts__t_sectors_op_read.sum"}, 1, true},
      {"l2_write_transactions", {"lts__t_sectors_op_write.sum"}, 1, true},
      {"shared_load_transactions", {"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"}},
      {"shared_store_transactions", {"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum"}},
      {"inst_per_warp", {"smsp__average_inst_executed_per_warp.ratio"}},
      {"inst_executed", {kInstructionsMetric}},
      {"inst_fp_32", {"smsp__sass_thread_inst_executed_op_fp32_pred_on.sum"}},
      {"inst_fp_64", {"smsp__sass_thread_inst_executed_op_fp64_pred_on.sum"}},
      {"inst_integer", {"smsp__sass_thread_inst_executed_op_integer_pred_on.sum"}},
      {"cf_executed", {"smsp__inst_executed_pipe_cbu.sum", "smsp__inst_executed_pipe_adu.sum"}}};
  return all;
}

double counter_or_zero(const Counters& counters, std::string_view name) {
  const auto found = counters.find(name);
  return found == counters.end() ? 0 : found->second;
}

void add_launched_warps(Counters& counters) {
  const double threads = counter_or_zero(counters, kThreadsMetric);
  const double block = counter_or_zero(counters, kBlockSizeMetric);
  if (threads < 1) return;
  // Each block rounds up to whole warps.
  counters["warps"] =
      block >= 1 ? threads / block * std::ceil(block / kThreadsPerWarp) : std::ceil(threads / kThreadsPerWarp);
}

}  // namespace

std::string ncu_metric_name(std::string_view title, std::string_view unit) {
  if (title.find("__") != std::string_view::npos) return lowercase(trim(title));
  const std::string key = column_key(title);
  for (const auto& [label, metric] : kDetailsLabels) {
    if (key == label) return std::string(metric);
  }
  // "Memory Throughput" is there both as a percentage and as a rate.
  return unit == "%" && !key.empty() ? key + "_pct" : key;
}

bool ncu_metric_is_mapped(std::string_view metric) {
  return metric == kNcuDuration || metric == kThreadsMetric || metric == kBlockSizeMetric ||
         std::ranges::count(kAtomicMetrics, metric) > 0 ||
         std::ranges::any_of(counterparts(),
                             [&](const Counterpart& entry) { return std::ranges::count(entry.summed, metric) > 0; });
}

void translate_ncu_metrics(Counters& counters) {
  for (const Counterpart& entry : counterparts()) {
    if (!std::ranges::all_of(entry.summed, [&](std::string_view part) { return counters.contains(part); })) continue;
    double sum = 0;
    for (const std::string_view part : entry.summed) sum += counters.extract(counters.find(part)).mapped();
    for (const std::string_view part : kAtomicMetrics) sum += entry.with_atomics ? counter_or_zero(counters, part) : 0;
    counters[entry.counter] = sum / entry.divisor;
  }
  add_launched_warps(counters);
  complete_warps(counters);
}

}  // namespace wattune
