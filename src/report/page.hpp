// The HTML report. Each function gives the data that the scripts in assets/report/ draw.
#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/recording.hpp"
#include "base/watch_record.hpp"
#include "bench/bench_report.hpp"
#include "defaults/defaults.hpp"
#include "predict/savings.hpp"
#include "tune/tuning_result.hpp"

namespace wattune {

inline constexpr std::size_t kMostRunsOnPage = 200'000;

// `apply` is the command that uses the stored best, if one was stored.
Json tuning_page(const TuningResult& result, const std::string& apply = "");
// `results[i]` is the search on `recordings[i]`.
Json replay_page(const std::vector<TuningResult>& results, const std::vector<Recording>& recordings);
Json bench_page(const BenchPlan& plan, const BenchSource& source, const std::string& device);
Json profile_page(const PowerProfile& profile);
Json watch_page(const std::vector<WatchRecord>& records);
Json savings_page(const std::vector<DeviceSavings>& devices);
Json defaults_page(const std::vector<KernelDefaults>& kernels);

std::string page_html(const Json& data);

}  // namespace wattune
