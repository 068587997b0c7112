// Wattune as a library; docs/library.md has the details. Failures are thrown as std::runtime_error, except by Tuner.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace wattune {

using Value = std::variant<double, std::string>;
// The knobs core_mhz, mem_mhz and power_limit_w, and a program's own parameters.
using Setting = std::map<std::string, Value, std::less<>>;

#pragma GCC visibility push(default)

// Which GPUs, and how to wait for them.
struct Target {
  // Names GPUs as --gpu does: indices, UUIDs or "cuda:0", separated by commas. If empty, all visible GPUs are used.
  std::string gpu;
  // Waits until the work queued so far is done, as cudaDeviceSynchronize does. It is called when a measurement begins
  // or ends. A Tuner needs it only for a loop that runs seconds ahead of its GPU, and calls it twice a second.
  std::function<void()> sync;
};

struct Reading {
  double time_s = 0;
  std::optional<double> gpu_energy_j, gpu_energy_error_j, cpu_energy_j;
  std::string note;  // why the energy is unknown or in doubt
};

// Measures from its construction until `stop`. An outermost region waits up to 0.2 s for the sensor at its start and
// 0.3 s at its end. One inside another never waits, so that it does not distort the outer, and has a wider error.
class Region {
 public:
  explicit Region(Target target = {});
  Region(Region&&) noexcept;
  Region& operator=(Region&&) noexcept;
  ~Region();

  void stop();
  // Stops the region if it is still open, and waits until the sensor has reported all of its energy.
  const Reading& reading();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

template <class Work>
Reading measure(Work&& work, Target target = {}) {
  Region region(std::move(target));
  work();
  return region.reading();
}

struct Profile {
  struct Point {
    double t_s, power_w, low_w, high_w;
  };
  struct Phase {
    std::string name;
    double start_s, end_s;
    std::optional<double> energy_j;
  };

  double time_s = 0;  // of one run, as is the energy
  std::optional<double> energy_j, energy_error_j, idle_power_w, peak_power_w, resolution_s;
  std::vector<Point> points;  // with a 95% band; none where `why_unresolved` says why
  std::vector<Phase> phases;
  std::string why_unresolved;
};

struct ProfilePlan {
  Target target;
  double duration_s = 30;
  std::function<void()> reset;  // runs, unmeasured, after each run
  std::string name;             // if given, the profile is stored under it
};

// Repeats the work to find the power over time within one run, on the busiest of the GPUs.
Profile profile(const std::function<void()>& work, const ProfilePlan& plan = {});

// Starts a phase of the work that this thread is profiling. At any other time it does nothing.
void mark_phase(const std::string& name);

struct Permission {
  // The clock lock that an administrator has set, if you know; an empty setting says that there is none.
  std::optional<Setting> found;
  bool force = false;  // go on although another job computes on the GPU
};

// Keeps GPUs at a setting for as long as this object exists. However the process ends, they are put back.
class Hold {
 public:
  explicit Hold(const Setting& setting, const std::string& gpu = "", const Permission& permission = {});
  Hold(Hold&&) noexcept;
  Hold& operator=(Hold&&) noexcept;
  ~Hold();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// What `wattune tune --name` or a Tuner found for this model of GPU. It is empty where the default was best.
std::optional<Setting> stored_best(const std::string& name, const std::string& gpu = "");

// How the ranks of one job reach each other, so that their Tuners act as one. examples/mpi has it for MPI. Both calls
// are made on the thread that steps, and neither may wait. Every rank makes the same reductions in the same order, one
// at a time.
struct Ranks {
  struct Numbers {
    std::vector<double> sums, maxima;
  };

  int rank = 0, count = 1;
  // Begins to reduce these over all ranks, element by element: the first by their sum, and the second by their maximum.
  std::function<void(const Numbers&)> start;
  // Returns the result of that reduction, or nothing while it is still going on.
  std::function<std::optional<Numbers>()> poll;
};

struct TunerPlan {
  Target target;
  std::string objective = "energy";           // or time, edp, ed2p
  std::optional<double> max_slowdown = 0.05;  // a fraction
  double host_power_w = 0;
  std::size_t warmup_steps = 10;
  std::string name;  // in the store; by default this process's command line
  Permission permission;
  // With several ranks, the GPUs are all those on which they compute, whatever the target names. Several ranks without
  // a reduction cannot be compared with their default, and get only the step down that needs no evidence.
  Ranks ranks;
};

// What a Tuner is doing, and what it has achieved. Savings and slowdowns are fractions, against the GPU as found.
struct TunerStatus {
  struct Estimate {
    double value, low, high;  // with its 95% interval
  };

  std::string phase = "warm_up";  // then baseline, search and hold; "off" once it has stopped, or under `auto`
  Setting setting;                // in force now; empty for the GPU as found
  std::optional<Setting> best;
  std::optional<Estimate> energy_saving, slowdown;         // of the best setting
  double overall_energy_saving = 0, overall_slowdown = 0;  // of the job since tuning began, trials included
  std::optional<double> gpu_energy_j;                      // of all the job's GPUs over that time
};

// Sends Wattune's messages here instead of to standard error, on the thread that called it.
void set_logger(std::function<void(bool is_warning, const std::string& text)> logger);

// Tunes a loop while it runs. One thread calls `step` and `close`, and any may read the rest. Only a plan that makes no
// sense is thrown; on any other trouble it warns once, puts the GPUs back, and lets the loop run on.
class Tuner {
 public:
  explicit Tuner(const TunerPlan& plan = {});
  Tuner(Tuner&&) noexcept;
  Tuner& operator=(Tuner&&) noexcept;
  ~Tuner();

  // Call this once after each iteration.
  void step() noexcept;
  // Call this instead where steps differ in size, with this step's amount of work, such as its tokens.
  void step(double work) noexcept;
  // Call this when the loop turns to something else, such as an evaluation or a checkpoint. `resume` or the next step
  // ends the pause. That time runs at a clock that is safe for any work.
  void pause() noexcept;
  void resume() noexcept;
  // Puts the GPUs back. The results stay readable.
  void close() noexcept;

  // True until it knows a best setting.
  bool searching() const;
  // The one setting that could be held for good, or nothing until that is known. It may be the default setting.
  std::optional<Setting> best() const;
  std::optional<double> energy_saving() const;
  std::optional<double> slowdown() const;
  TunerStatus status() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

#pragma GCC visibility pop

}  // namespace wattune
