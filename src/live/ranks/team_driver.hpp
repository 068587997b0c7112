#pragma once

#include "base/clock.hpp"
#include "live/loop/loop.hpp"
#include "live/ranks/team_leader.hpp"

namespace wattune {

// One rank's part in tuning a job of many. The ranks take turns at two reductions: their reports on a window, and the
// leader's plan for the next, which names its steps. No call ever waits for another rank.
class TeamDriver : public Loop {
 public:
  // Gives null for a rank that has no GPUs to look after.
  using MachineMaker = std::function<std::shared_ptr<RankMachine>()>;

  // The machine is made after the warm-up, so that the other ranks hear of it if that fails.
  TeamDriver(Reduction reduction, MachineMaker make_machine, const Goal& goal, Clock& clock, std::size_t warm_up_steps);
  TeamDriver(const TeamDriver&) = delete;
  TeamDriver& operator=(const TeamDriver&) = delete;
  ~TeamDriver() override;

  bool step(double work) override;
  void pause() override;
  void resume() override;
  void finish() override;
  LoopProgress progress() const override;

 private:
  enum class Stage { warming_up, awaiting_reports, awaiting_plan, scheduled, following };

  bool advance();
  bool hear();
  void take_reports(const TeamMessage& reports);
  void report();
  void send(TeamMessage message, Stage next);

  Reduction reduction_;
  MachineMaker make_machine_;
  Goal goal_;
  Clock& clock_;
  double warm_up_steps_;
  std::shared_ptr<RankMachine> machine_;
  std::optional<TeamLeader> leader_;

  Stage stage_ = Stage::warming_up;
  double step_ = 0, stepped_at_s_, step_s_ = 0, work_ = 0;
  double sent_at_s_ = 0, sent_at_step_ = 0, reported_at_s_ = 0, reported_step_ = 0, lag_steps_ = 0;
  bool is_troubled_ = false, is_out_of_step_ = false;
  TeamPlan plan_;

  mutable std::mutex mutex_;
  LoopProgress progress_;
};

}  // namespace wattune
