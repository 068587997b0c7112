#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "device/selection.hpp"
#include "rerun/cluster/launcher.hpp"
#include "rerun/cluster/task_files.hpp"

namespace wattune {
namespace {

class LocalLauncher : public Launcher {
 public:
  LocalLauncher(Words command, std::vector<Gpu> gpus) : command_(std::move(command)), gpus_(std::move(gpus)) {}

  std::size_t most_tasks() const override { return gpus_.size(); }
  bool outlives_us() const override { return false; }

  void start(const std::string& /*name*/, const std::string& folder, std::size_t count) override {
    for (std::size_t i = 0; i < count; ++i) {
      const Descriptor log(open(TaskFiles{folder, i}.log().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
      if (!log) throw work_failed("cannot write in {}: {}", folder, last_error());
      Variables variables = variables_for(gpus_[i]);
      variables.insert({{kTaskVariable, folder}, {kTaskIndexVariable, std::to_string(i)}});
      tasks_.push_back(spawn(command_, variables, {null_device(), log.get(), log.get()}).pid);
    }
  }

  bool is_active(const std::string& /*name*/) override {
    std::erase_if(tasks_, [](pid_t task) { return waitpid(task, nullptr, WNOHANG) != 0; });
    return !tasks_.empty();
  }

  void cancel(const std::string& /*name*/) override {
    for (const pid_t task : tasks_) kill(task, SIGTERM);
    for (const pid_t task : std::exchange(tasks_, {})) TEMP_FAILURE_RETRY(waitpid(task, nullptr, 0));
  }

 private:
  Words command_;
  std::vector<Gpu> gpus_;
  std::vector<pid_t> tasks_;
};

}  // namespace

std::unique_ptr<Launcher> local_launcher(Words command, std::vector<Gpu> gpus) {
  return std::make_unique<LocalLauncher>(std::move(command), std::move(gpus));
}

}  // namespace wattune
