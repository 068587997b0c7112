#include "sim/simulated_node.hpp"

#include <algorithm>

#include "sim/dice.hpp"

namespace wattune {
namespace {

// One of the node's GPUs.
struct Slot {
  Performance* command;
  SimulatedWorker* worker;
  SimulatedGpu* gpu;

  const WorkCurve* work() const {
    return worker->has_ended() || gpu->now_s() < worker->plan().start_s ? nullptr : worker->work();
  }

  PowerBudget::Consumer consumer() const {
    return {gpu->signals(), command->tuner(),
            static_cast<std::size_t>(std::ranges::find(command->gpus(), gpu) - command->gpus().begin())};
  }

  Demand true_demand() const {
    const CardModel& card = gpu->model();
    return {card.lowest_limit_w(), card.limit_w, [&card, curve = work()](double loss) {
              if (curve == nullptr) return 0.0;
              double mhz = card.mhz_for(*curve, card.top_mhz, INFINITY);
              const double longest = curve->at(mhz).time / (1 - loss);
              while (mhz > CardModel::kLowestMhz && curve->at(mhz - CardModel::kClockStepMhz).time <= longest)
                mhz -= CardModel::kClockStepMhz;
              return curve->at(mhz).power_w;
            }};
  }
};

void share_by_oracle(const std::vector<Slot>& slots, double budget_w) {
  std::vector<Demand> demands;
  for (const Slot& slot : slots) demands.push_back(slot.true_demand());
  const std::vector<double> shares_w = split_power(budget_w, demands).shares_w;
  for (std::size_t i = 0; i < slots.size(); ++i) slots[i].gpu->set_ration({budget_w, shares_w[i]});
}

class Node {
 public:
  explicit Node(const NodeScene& scene)
      : commands_(scene.commands.begin(), scene.commands.end()), results_(scene.commands.size()) {
    std::vector<PowerRange> ranges;
    for (Performance& command : commands_) {
      for (SimulatedWorker& worker : command.workers()) {
        for (SimulatedGpu& gpu : worker.gpus()) {
          if (slots_.size() < scene.leakages.size()) gpu.set_leakage(scene.leakages[slots_.size()]);
          slots_.push_back({&command, &worker, &gpu});
          ranges.push_back(
              {gpu.model().lowest_limit_w(), gpu.model().limit_w, CardModel::kLowestMhz, 1.0 * gpu.model().top_mhz});
        }
      }
    }
    budget_.emplace(ranges, scene.budgets.at(0));
  }

  bool has_ended() const { return std::ranges::all_of(commands_, &Performance::has_ended); }

  void share(Sharer sharer, double t_s, double budget_w, const BudgetSink& on_tick) {
    if (sharer == Sharer::equal_shares) {
      for (const Slot& slot : slots_) slot.gpu->set_ration({budget_w, budget_w / static_cast<double>(slots_.size())});
    } else if (sharer == Sharer::oracle) {
      std::pair<double, std::vector<const WorkCurve*>> now{budget_w, {}};
      for (const Slot& slot : slots_) now.second.push_back(slot.work());
      if (std::exchange(shared_for_, now) != now) share_by_oracle(slots_, budget_w);
    } else {
      share_by_wattune(t_s, budget_w, on_tick);
    }
  }

  void run_until(double t_s, bool is_tuned, double budget_w) {
    const double before_j = joules();
    for (std::size_t i = 0; i < commands_.size(); ++i) {
      commands_[i].run_until(t_s);
      if (is_tuned && !results_[i]) commands_[i].steer(t_s);
      if (commands_[i].has_ended() && !results_[i]) results_[i] = commands_[i].finish();
    }
    result_.seconds = t_s;
    if (joules() - before_j > (budget_w + 1e-6) * kTickS) result_.overdrawn_s += kTickS;
  }

  NodeResult finish() {
    for (const auto& own : results_) result_.commands.push_back(own.value());
    return result_;
  }

 private:
  void share_by_wattune(double t_s, double budget_w, const BudgetSink& on_tick) {
    std::vector<PowerBudget::Consumer> consumers;
    for (const Slot& slot : slots_) consumers.push_back(slot.consumer());
    PowerBudget& budget = budget_.value();
    budget.set_budget(budget_w);
    budget.tick(t_s, consumers);
    double limits_w = 0;
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      slots_[i].gpu->set_ration(budget.rations()[i]);
      limits_w += budget.rations()[i].share_w;
    }
    result_.excess_w = std::max(result_.excess_w, limits_w - std::max(budget_w, budget.lowest_enforced_w()));
    if (on_tick) on_tick(t_s, budget, consumers);
  }

  double joules() const {
    double sum = 0;
    for (const Slot& slot : slots_) sum += slot.gpu->joules();
    return sum;
  }

  std::deque<Performance> commands_;
  std::vector<std::optional<SceneResult>> results_;
  std::vector<Slot> slots_;
  std::optional<PowerBudget> budget_;
  std::pair<double, std::vector<const WorkCurve*>> shared_for_;
  NodeResult result_;
};

}  // namespace

double NodeResult::slowdown() const { return std::ranges::max(commands, {}, &SceneResult::slowdown).slowdown; }

NodeResult play_node(const NodeScene& scene, Sharer sharer, const BudgetSink& on_tick) {
  Node node(scene);
  for (double t_s = 0; !node.has_ended(); t_s += kTickS) {
    const double budget_w = std::prev(scene.budgets.upper_bound(t_s))->second;
    node.share(sharer, t_s, budget_w, on_tick);
    node.run_until(t_s + kTickS, sharer == Sharer::wattune, budget_w);
  }
  return node.finish();
}

NodeScene drawn_node(std::uint64_t seed, const std::vector<WorkCurve>& recorded) {
  Dice dice(seed);
  NodeScene node;
  double limits_w = 0;
  const unsigned top_mhz = dice.one_of({CardModel::ampere().top_mhz, CardModel::hopper().top_mhz});
  for (const std::size_t count = dice.one_of({1, 2, 3, 4, 4}); node.commands.size() < count;) {
    Scene scene = drawn_scene(static_cast<std::uint64_t>(dice.between(0, 1e9)), recorded);
    if (scene.card.top_mhz != top_mhz) continue;
    // The budget's own loop would stall too.
    scene.stall = scene.rival = {};
    const double start_s = dice.happens(0.3) ? dice.between(0, 200) : 0;
    for (JobPlan& job : scene.jobs) {
      job.start_s += start_s;
      job.seconds = dice.one_of({300.0, 600.0, 600.0});
      limits_w += scene.card.limit_w * static_cast<double>(job.shares.size());
    }
    node.commands.push_back(std::move(scene));
  }
  node.budgets[0] = std::round(limits_w * dice.between(0.35, 0.75));
  if (dice.happens(0.25)) node.budgets[dice.between(50, 400)] = std::round(limits_w * dice.between(0.35, 1));
  return node;
}

}  // namespace wattune
