// Holds live tunings in simulated time against the truth.
#pragma once

#include <fmt/core.h>

#include <future>

#include "sim/scene.hpp"

namespace wattune {

// Of jobs with the usual limit of 5%.
struct LiveScore {
  double runs = 0, saved = 0, possible = 0, over = 0, over_by_a_point = 0, worst = 0;
  double intervals = 0, true_savings = 0, true_slowdowns = 0;

  void add(const SceneResult& result) {
    ++runs;
    saved += result.saving();
    possible += result.possible_j / result.default_j;
    over += Goal{}.allows(result.slowdown) ? 0 : 1;
    over_by_a_point += Goal{}.allows(result.slowdown - 0.01) ? 0 : 1;
    worst = std::max(worst, result.slowdown);
    intervals += result.record.slowdown ? 1 : 0;
    true_savings += result.has_true_saving() ? 1 : 0;
    true_slowdowns += result.has_true_slowdown() ? 1 : 0;
  }

  static void print_header(const char* title) {
    fmt::print(
        "| {} | Runs | Saving | Of the possible | Over the limit | By a point | Worst slowdown | Intervals that hold: "
        "saving, slowdown |\n|---|---|---|---|---|---|---|---|\n",
        title);
  }

  void print(const std::string& name) const {
    const std::string held =
        intervals > 0 ? fmt::format("{:.1f}%, {:.1f}%", 100 * true_savings / runs, 100 * true_slowdowns / runs) : "";
    fmt::print("| {} | {} | {:.1f}% | {:.0f}% | {} | {} | {:.1f}% | {} |\n", name, runs, 100 * saved / runs,
               100 * saved / possible, over, over_by_a_point, 100 * worst, held);
    std::fflush(stdout);
  }
};

// Plays the scenes of these seeds, on two threads.
inline std::vector<SceneResult> play_scenes(std::size_t count, const std::function<Scene(std::uint64_t)>& scene_of) {
  std::vector<SceneResult> results(count);
  const auto play_from = [&](std::size_t first) {
    for (std::size_t seed = first; seed < count; seed += 2) {
      results[seed] = play(scene_of(seed));
      results[seed].record.timeline = std::vector<TimelinePoint>();
    }
  };
  auto other = std::async(std::launch::async, play_from, 1);
  play_from(0);
  other.get();
  return results;
}

inline LiveScore score_scenes(std::size_t count, const std::function<Scene(std::uint64_t)>& scene_of) {
  LiveScore score;
  for (const SceneResult& result : play_scenes(count, scene_of)) score.add(result);
  return score;
}

}  // namespace wattune
