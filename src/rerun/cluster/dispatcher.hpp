#pragma once

#include "control/hold.hpp"
#include "device/selection.hpp"
#include "rerun/cluster/launcher.hpp"
#include "rerun/cluster/task_files.hpp"
#include "store/store.hpp"

namespace wattune {

struct ClusterOptions {
  bool slurm = false;
  Words sbatch;
  std::string folder = ".";  // which the nodes share
  std::optional<std::size_t> max_tasks;
  Words own_command;

  // Whether the user's options for sbatch ask for one.
  bool asks_for_gpu() const;
};

// A task that left the queue without finishing.
struct LostTask {
  Json input;
  Error cause;
};

// Runs rounds of tasks for one study, and hands over their results as they arrive.
class Dispatcher {
 public:
  using LineSink = std::function<void(const Json&)>;

  // `key` is what the tasks must also work out from the command line. Without Slurm there is one task for each GPU.
  Dispatcher(const ClusterOptions& options, std::string key, const std::vector<Gpu>& local_gpus = {});

  // Call it first. Where an earlier submitter of the study has died, this waits for its tasks and gives all their
  // lines, including any that it had already seen.
  std::vector<LostTask> attach(const Store& store, const Study& study, const LineSink& sink);

  std::size_t most_tasks(std::size_t unless_given) const {
    return std::min(launcher_->most_tasks(), max_tasks_.value_or(unless_given));
  }
  std::vector<LostTask> run(std::size_t count, const std::function<Json(std::size_t)>& input_of, const LineSink& sink);

 private:
  std::vector<LostTask> follow(const std::string& name, std::size_t count, const LineSink& sink);

  std::unique_ptr<Launcher> launcher_;
  std::string key_, folder_;
  std::optional<std::size_t> max_tasks_;
  Json calibrations_ = Json::object();
};

// In a task: the GPUs that it was given, and how it may change them. It never opens the store.
Selection task_gpus(const Task& task);
HoldOptions task_hold_options(const Task& task, HoldOptions options);

}  // namespace wattune
