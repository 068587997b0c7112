#include "cli/cluster_options.hpp"

#include "os/host.hpp"
#include "rerun/command_template.hpp"

namespace wattune {

void add_cluster_options(Arguments& arguments, ClusterOptions& options) {
  options.own_command = arguments.words();
  options.own_command.insert(options.own_command.begin(), own_program());
  arguments.section("On a cluster");
  arguments.flag("--slurm", options.slurm, "Run the trials as Slurm jobs");
  arguments.repeatable("--sbatch", "OPTIONS", "Options for sbatch, as in --sbatch='--gpus=1 --time=30'",
                       [&options](const std::string& text) {
                         // The first word stands in for the program, which a command line must have.
                         const Words words = CommandTemplate::from_line("sbatch " + text).words;
                         options.sbatch.insert(options.sbatch.end(), words.begin() + 1, words.end());
                       });
  arguments.count("--max-tasks", options.max_tasks, 1, "The most tasks in one job array");
  arguments.text("--task-dir", "FOLDER", options.folder,
                 "A folder that the nodes share, for the tasks' files (default: the current folder)");
}

void check_cluster_options(const Arguments& arguments, const ClusterOptions& options) {
  if (!options.slurm && arguments.given("--sbatch")) throw bad_input("--sbatch applies only with --slurm");
  if (options.slurm && arguments.given("--gpu"))
    throw bad_input("Slurm chooses the GPU; ask for one with --sbatch=--gpus=1, not --gpu");
}

}  // namespace wattune
