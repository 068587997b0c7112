#pragma once

#include "base/clock.hpp"
#include "live/ranks/team_leader.hpp"

namespace wattune {

// One rank's part in tuning a job of many. The ranks take turns at two reductions: their reports on a window, and the
// leader's plan for the next, which names its steps. No call ever waits for another rank.
class TeamDriver : public Loop {
 public:
  using GpuMaker = std::function<std::unique_ptr<RankGpus>()>;

  // The GPUs are made after the warm-up, so that the other ranks hear of it if that fails.
  TeamDriver(Reduction reduction, GpuMaker make_gpus, Clock& clock, std::size_t warm_up_steps);
  TeamDriver(const TeamDriver&) = delete;
  TeamDriver& operator=(const TeamDriver&) = delete;
  ~TeamDriver() override;

  bool step(double work) override;
  void pause() override;
  void resume() override;
  void finish() override;
  const LoopProgress& progress() const override { return progress_; }

 private:
  enum class Stage { warming_up, awaiting_reports, awaiting_plan, scheduled, leading_in, open, settling };

  bool advance(double work, double step_s);
  bool hear();
  void take_reports(const TeamMessage& reports);
  void take_plan(const TeamPlan& plan);
  void follow_schedule();
  void report();
  void add_own_window(TeamMessage& message);
  void send(TeamMessage message, Stage next);
  void apply(const Setting& setting);
  bool is_holder() const { return gpus_ && gpus_->is_holder(); }
  // It leaves out the pauses.
  double now_s() const { return paused_at_s_.value_or(clock_.now_s()) - paused_s_; }

  Reduction reduction_;
  GpuMaker make_gpus_;
  Clock& clock_;
  double warm_up_steps_;
  std::unique_ptr<RankGpus> gpus_;
  std::optional<TeamLeader> leader_;
  GpuClocks clocks_;
  SlackMap::Signs most_;

  Stage stage_ = Stage::warming_up;
  double step_ = 0, stepped_at_s_, step_s_ = 0;
  double sent_at_s_ = 0, sent_at_step_ = 0, reported_at_s_, reported_step_ = 0, lag_steps_ = 0;
  std::optional<double> paused_at_s_;
  double paused_s_ = 0;
  bool is_troubled_ = false;

  TeamPlan plan_;
  Setting wanted_, applied_;
  std::optional<StepTally> tally_;
  std::optional<Measurement> own_;
  bool is_disturbed_ = false;
  int spans_without_energy_ = 0;
  LoopProgress progress_;
};

}  // namespace wattune
