#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>

#include "bench/bench_plan.hpp"
#include "bench/bench_summary.hpp"
#include "os/files.hpp"

namespace wattune {

// Gives a point's results when they are asked for, so that no writer holds the whole grid.
using BenchSource = std::function<std::vector<BenchResult>(std::size_t point)>;
using BenchWriter = void (*)(OutputFile&, const BenchPlan&, const BenchSource&);

void write_bench_text(OutputFile& file, const BenchPlan& plan, const BenchSource& source);
void write_bench_markdown(OutputFile& file, const BenchPlan& plan, const BenchSource& source);
void write_bench_json(OutputFile& file, const BenchPlan& plan, const BenchSource& source);

// One row for each command and setting.
void write_bench_csv(OutputFile& file, const BenchPlan& plan, const BenchSource& source);
// Mean times, with one column for each value of the first parameter.
void write_bench_wide_csv(OutputFile& file, const BenchPlan& plan, const BenchSource& source);

nlohmann::ordered_json bench_result_json(const BenchResult& result);

}  // namespace wattune
