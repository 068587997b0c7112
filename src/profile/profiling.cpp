#include "profile/profiling.hpp"

#include <algorithm>
#include <random>

#include "base/json.hpp"
#include "logs/marks.hpp"
#include "logs/timestamp.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "rerun/command_runner.hpp"

namespace wattune {
namespace {

constexpr std::string_view kPhaseLine = "wattune-phase ";
constexpr std::size_t kMostPhases = 100, kLongestPhaseLine = 200;
constexpr std::size_t kMostLogSamples = 20'000'000;
constexpr double kIdleLeadS = 1, kLongestProfileS = 3600;
constexpr double kLogMarginS = 10;

void note_phases(std::string& line, std::string_view bytes, std::vector<PhaseMark>& phases) {
  for (const char c : bytes) {
    if (c != '\n') {
      if (line.size() < kLongestPhaseLine) line += c;
      continue;
    }
    if (line.starts_with(kPhaseLine)) add_phase(phases, trim(std::string_view(line).substr(kPhaseLine.size())));
    line.clear();
  }
}

std::vector<MarkedRun> repeat_work(const Repetition& repetition, PowerRecorder& recorder) {
  const std::vector<Gpu>& gpus = recorder.gpus();
  Clock& clock = recorder.clock();
  const double memory_s = sensor_memory_s(gpus);
  double period_s = 0;
  for (const Gpu& gpu : gpus) period_s = std::max(period_s, gpu.sensors.timing.period_s);
  std::mt19937_64 generator(repetition.seed);
  std::vector<MarkedRun> runs;
  clock.sleep_for_s(kIdleLeadS);
  for (const double end_s = clock.now_s() + repetition.duration_s; clock.now_s() < end_s || runs.empty();) {
    runs.push_back(repetition.work());
    if (repetition.reset) clock.sleep_for_s(memory_s);
    const double pause_s = clock.now_s();
    if (repetition.reset) repetition.reset();
    const bool heated = repetition.heater != nullptr && repetition.heater->keep_warm();
    // An update may come late, and the first that is kept must not show the reset.
    if (repetition.reset) clock.sleep_for_s(memory_s + period_s);
    if (repetition.reset || heated) recorder.drop_since(pause_s);
    // Random, so that runs fall on every phase of the sensor's clock; short, so that short runs are not lost in idling.
    const double run_s = runs.back().end_s - runs.back().start_s;
    const double longest_gap_s = repetition.energy_only && run_s < period_s / 4 ? 0 : std::min(period_s, 2 * run_s);
    clock.sleep_for_s(longest_gap_s * std::uniform_real_distribution()(generator));
    throw_if_interrupted();
  }
  clock.sleep_for_s(memory_s + kIdleLeadS);
  return runs;
}

}  // namespace

void add_phase(std::vector<PhaseMark>& phases, std::string_view name) {
  if (phases.size() == kMostPhases) throw bad_input("a run marks more than the limit of {} phases", kMostPhases);
  phases.push_back({std::string(name), monotonic_s()});
}

Document document_of(const PowerProfile& profile) {
  return {Document::kProfile, json_text({profile.device, profile.workload, profile.taken_at}), json_text(profile)};
}

std::function<MarkedRun()> command_work(Words words, Variables variables, std::optional<double> timeout_s) {
  return [words = std::move(words), variables = std::move(variables), timeout_s] {
    MarkedRun run;
    OutputWatcher output(std::nullopt);
    std::array<std::string, 2> lines;
    const auto on_output = [&](int stream, std::string_view bytes) {
      output.add(stream, bytes);
      note_phases(lines.at(stream - 1), bytes, run.phases);
    };
    const ProcessResult process = run_process({.words = words,
                                               .variables = variables,
                                               .streams = {null_device(), null_device(), null_device()},
                                               .timeout_s = timeout_s,
                                               .on_output = on_output});
    throw_if_interrupted();
    if (const auto [status, cause] = failure_of(process); status != Status::ok) {
      throw work_failed("{}", trim(fmt::format("the command {}\n{}", cause, output.tail())));
    }
    run.start_s = process.start_s;
    run.end_s = process.end_s;
    for (PhaseMark& phase : run.phases) phase.start_s = std::min(phase.start_s, run.end_s);
    return run;
  };
}

std::vector<PowerProfile> profile_live(const std::vector<Gpu>& gpus, const Repetition& repetition) {
  if (!(repetition.duration_s <= kLongestProfileS)) throw bad_input("the limit on a profile's duration is one hour");
  if (repetition.heater != nullptr) repetition.heater->keep_warm();
  // The first run pays for compiling and for cold caches.
  repetition.work();
  if (repetition.reset) repetition.reset();
  sleep_for_s(sensor_memory_s(gpus) + kIdleLeadS);

  PowerRecorder recorder(gpus, real_clock());
  recorder.poll_in_background();
  return profile_recorded(recorder, repetition);
}

std::vector<PowerProfile> profile_recorded(PowerRecorder& recorder, const Repetition& repetition) {
  const std::vector<Gpu>& gpus = recorder.gpus();
  PowerRecording recording{.runs = repeat_work(repetition, recorder)};
  auto samples = recorder.finish();
  std::vector<PowerProfile> profiles;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    recording.samples = std::move(samples[i]);
    const SensorTiming& own = gpus[i].sensors.timing;
    SensorBelief belief = repetition.belief;
    belief.period_s = own.period_s;
    if (!belief.window_s && !belief.lag_s) belief = {own.period_s, own.window_s, own.lag_s};
    PowerProfile& profile = profiles.emplace_back(reconstruct_profile(recording, belief));
    profile.device = gpus[i].name;
    profile.taken_at = utc_now();
  }
  return profiles;
}

const PowerProfile& busiest_of(const std::vector<PowerProfile>& profiles) {
  return *std::ranges::max_element(profiles, {}, [](const PowerProfile& profile) {
    return profile.energy_j.value_or(0) - profile.idle_w.value_or(0) * profile.run_s;
  });
}

PowerProfile profile_log(const std::string& log_path, const std::string& marks_path, const LogOptions& options,
                         const std::string& gpu, const SensorBelief& belief) {
  PowerRecording recording{.runs = read_marks(marks_path)};
  const double from_s = recording.runs.front().start_s - kLogMarginS, to_s = recording.runs.back().end_s + kLogMarginS;
  std::map<std::size_t, std::vector<PowerSample>> samples;
  std::size_t kept = 0;
  std::optional<double> first_s;
  TextInput input(log_path);
  const auto gpus = read_power_log(input, options, [&](std::size_t index, double t_s, double power_w) {
    if (!first_s) first_s = t_s;
    if (t_s < from_s || t_s > to_s) return;
    if (++kept > kMostLogSamples) throw bad_input("the runs span more than the limit of {} samples", kMostLogSamples);
    if (!samples[index].empty() && t_s < samples[index].back().t_s)
      throw bad_input("the log's clock steps back at {}", timestamp_text(t_s));
    samples[index].push_back({t_s, power_w});
  });
  if (kept == 0) {
    throw bad_input("the log starts at {} and the runs at {}, and they never meet; are both in one time zone?",
                    timestamp_text(first_s.value()), timestamp_text(recording.runs.front().start_s));
  }
  const auto chosen = gpu.empty() && gpus.size() == 1 ? gpus.begin() : std::ranges::find(gpus, gpu, &LoggedGpu::id);
  if (chosen == gpus.end())
    throw bad_input("{} has {}; name one with --gpu, such as {}", input.name(), counted(gpus.size(), "GPU"),
                    excerpt(gpus[0].id));
  recording.samples = std::move(samples[chosen - gpus.begin()]);
  PowerProfile profile = reconstruct_profile(recording, belief);
  profile.device = chosen->name;
  profile.origin = Origin::recorded;
  return profile;
}

}  // namespace wattune
