// How long the guided search of a program's parameters takes to start, and to choose a trial.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/statistics.hpp"
#include "tune/search/parameter_search.hpp"

namespace {

using namespace wattune;
using Clock = std::chrono::steady_clock;

Space grid(int parameters) {
  std::vector<Parameter> all;
  for (int i = 0; i < parameters; ++i) all.push_back({fmt::format("p{}", i), expand_range("1..10")});
  return Space::constrained(std::move(all), {});
}

// A rugged bowl, whose bottom differs between devices.
Measurement run(const Setting& setting, int device) {
  double time_s = 1, bottom = 2 + device / 3.0;
  for (const auto& [name, value] : setting) {
    const double x = std::get<double>(value);
    time_s += std::pow(x - bottom++, 2) / 50 + (1 + std::sin(7 * x * time_s)) / 10;
  }
  return row_of(setting, time_s, 100);
}

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

void report(int parameters, std::size_t trials, int other_devices) {
  ParameterProblem problem{.space = grid(parameters), .budget = trials};
  const std::size_t size = problem.space.size();
  for (int device = 1; device <= other_devices; ++device) {
    Recording& recording = problem.prior.emplace_back();
    for (std::size_t point = device; point < size; point += 97)
      recording.rows.emplace(problem.space.at(point), run(problem.space.at(point), device));
  }
  auto start = Clock::now();
  const auto search = make_parameter_search(std::move(problem));
  const double start_ms = milliseconds_since(start);
  std::vector<double> times;
  for (start = Clock::now(); const auto setting = search->ask(); start = Clock::now()) {
    times.push_back(milliseconds_since(start));
    search->tell(run(*setting, 0));
  }
  fmt::print("| {} | {} | {} | {:.1f} | {:.1f} | {:.1f} |\n", size, trials, other_devices, start_ms, median(times),
             std::ranges::max(times));
}

}  // namespace

int main() {
  fmt::print("Baseline: 50 ms allowed for a choice among 100,000 settings.\n\n");
  fmt::print("| Settings | Trials | Other devices | Start, ms | Median choice, ms | Slowest choice, ms |\n");
  fmt::print("| --- | --- | --- | --- | --- | --- |\n");
  report(4, 100, 0);
  report(5, 100, 0);
  report(5, 1000, 0);
  report(5, 1000, 5);
  report(7, 100, 0);
}
