#pragma once

#include "live/machine/job_machine.hpp"
#include "live/machine/stored_start.hpp"
#include "live/record/trace.hpp"
#include "live/record/watch_tally.hpp"
#include "live/steering.hpp"

namespace wattune {

// What others may see of a job that is being watched.
struct WatchView {
  WatchRecord record;
  WatchPhase phase = WatchPhase::waiting;
  std::vector<Gpu> gpus;
  std::vector<EvidenceNote> evidence;  // for each of them, once it is tuned
  std::string program;
  Hindrance hindrance = Hindrance::none;
  bool has_given_up = false;
  std::optional<double> core_mhz;  // of its first GPU, at this moment
  std::vector<Lesson> lessons;     // once it has ended
};

// How one job is to be tuned.
struct WatchPlan {
  Goal goal;
  HoldOptions hold;
  Tariff tariff;
  CounterNames counter_names;
  std::function<void(const std::string& line)> trace;
};

// One job from its start to its end: it tunes the job's GPUs whenever it can, and measures them throughout.
class JobWatch {
 public:
  JobWatch(WatchPlan plan, Meter& meter, Subject subject, Around start, std::unique_ptr<GpuHold> hold_ahead = nullptr);

  // The hold that was taken ahead is at this result's setting. It comes before the first tick.
  void start_from(const Best& best);
  // Whether that setting has been in force for all of the job so far.
  bool holds_stored_setting() const;

  // This comes before the first tick too.
  void recall(std::vector<Lesson> lessons) { lessons_ = std::move(lessons); }
  // The job has named a limit of its own. The stricter one holds, for all of the job.
  void keep_to(double max_slowdown);

  // The job is not to be tuned, until that reason is lifted. The first reason stays.
  void only_measure(const WhyUntuned& why);
  void lift(Hindrance kind);
  bool is_only_measured() const { return only_measured_.kind != Hindrance::none; }

  // From now on the job is a server, and is judged by the pages that come with the ticks.
  void judge_as_server(const ServerGoal& goal);
  bool is_server() const { return server_goal_.has_value(); }

  // What the job has shown since the last tick, and what it allows.
  struct News {
    std::vector<Mark> marks;
    Freedom freedom = Freedom::full;  // with none, its GPUs are left to others
    std::optional<PageNews> page;
    bool may_become_server = false;  // it is not steered as a job meanwhile
  };
  // True if a window has ended.
  bool tick(double now_s, const std::vector<GpuUse>& uses, News news);
  std::vector<Gpu> gpus_to_watch_closely() const;
  // Puts the GPUs back. It does not wait.
  void stop();
  // The same if it has not been done, and then waits for the sensors to show the end.
  WatchView finish();

  WatchView view(bool with_timeline = true) const;
  JobMachine& machine() { return machine_; }
  const JobMachine& machine() const { return machine_; }
  // Null until the job has worked.
  const LiveTuner* tuner() const { return steering_ ? &steering_->tuner() : nullptr; }
  double rested_s() const { return last_s_ - worked_at_s_; }
  double drawn_j() const;

 private:
  bool trusts_stored_setting(double now_s);
  void stop_steering();
  void start_steering(double now_s, const std::vector<GpuUse>& uses);
  WhyUntuned why_untuned() const;
  WatchPhase phase() const;

  WatchPlan plan_;
  Meter& meter_;
  JobMachine machine_;
  WatchTally tally_;
  SpanId whole_run_;
  std::vector<GpuGlance> at_start_;
  double start_s_, last_s_, worked_at_s_;

  std::optional<double> ended_s_;
  std::string program_;
  WhyUntuned only_measured_;
  std::optional<StoredStart> stored_;
  std::vector<std::string> stored_uuids_;
  Setting stored_knobs_;
  std::vector<Lesson> lessons_;
  std::optional<ServerGoal> server_goal_;
  // What has been spent under an earlier goal.
  std::optional<Account> spent_;
  std::optional<Steering> steering_;
};

}  // namespace wattune
