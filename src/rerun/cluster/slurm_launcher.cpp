#include <re2/re2.h>
#include <unistd.h>

#include <filesystem>

#include "base/log.hpp"
#include "os/host.hpp"
#include "rerun/cluster/launcher.hpp"
#include "rerun/cluster/task_files.hpp"

namespace wattune {
namespace {

constexpr double kPatienceWithSlurmS = 300;

// These would hide our jobs from squeue and scancel.
Captured ask_slurm(const Words& words) {
  Words line{"env"};
  for (const char* tool : {"SQUEUE_", "SCANCEL_"}) {
    for (const char* filter :
         {"ACCOUNT", "PARTITION", "QOS", "STATE", "STATES", "LICENSES", "INTERACTIVE", "BATCH", "WCKEY"}) {
      line.insert(line.end(), {"-u", std::string(tool) + filter});
    }
  }
  line.insert(line.end(), words.begin(), words.end());
  return capture(line);
}

class SlurmLauncher : public Launcher {
 public:
  SlurmLauncher(Words command, Words options) : command_(std::move(command)), options_(std::move(options)) {
    for (const std::string& option : options_) {
      if (RE2::PartialMatch(option, "^(--array|--wrap|--wait$|--clusters?(=|$)|-[aMW])")) {
        throw bad_input("--sbatch: {} would take the jobs out of Wattune's hands; --max-tasks limits their number",
                        excerpt(option));
      }
    }
    const Captured config = ask_slurm({"scontrol", "show", "config"});
    if (!config.succeeded) throw device_error("Slurm does not answer: {}", trim(config.output));
    for (const char* limit : {R"(MaxArraySize\s*=\s*(\d+))", R"(max_array_tasks=(\d+))"}) {
      if (std::size_t size = 0; RE2::PartialMatch(config.output, limit, &size))
        array_limit_ = std::min(array_limit_, size);
    }
  }

  std::size_t most_tasks() const override { return std::max<std::size_t>(array_limit_, 1); }
  bool outlives_us() const override { return true; }

  // Of an option that is given twice, sbatch takes the later.
  void start(const std::string& name, const std::string& folder, std::size_t count) override {
    Words words{"sbatch"}, task{"exec", "env", fmt::format("{}={}", kTaskVariable, folder)};
    words.insert(words.end(), options_.begin(), options_.end());
    task.insert(task.end(), command_.begin(), command_.end());
    std::string log = folder;
    RE2::GlobalReplace(&log, "%", "%%");
    log += array_limit_ > 0 ? "/%a.log" : "/0.log";
    if (array_limit_ > 0) words.push_back(fmt::format("--array=0-{}", count - 1));
    words.insert(words.end(),
                 {"--parsable", "--job-name=" + name, "--chdir=" + std::filesystem::current_path().string(),
                  "--output=" + log, "--error=" + log, "--open-mode=append", "--wrap=" + exact_shell_line(task)});
    const Captured answer = ask_slurm(words);
    if (!answer.succeeded) throw work_failed("{}", trim(answer.output));
    note("Submitted {} as Slurm job {}.", counted(count, "task"), split(trim(answer.output), '\n').back());
  }

  // A job leaves the queue when it ends, so no accounting is needed.
  bool is_active(const std::string& name) override {
    const Captured queue = ask_slurm(
        {"squeue", "--all", "--noheader", "--format=queued:%i", "--name=" + name, fmt::format("--user={}", getuid())});
    if (queue.succeeded) {
      last_answer_s_ = monotonic_s();
      return queue.output.find("queued:") != std::string::npos;
    }
    if (monotonic_s() < last_answer_s_ + kPatienceWithSlurmS) return true;
    throw work_failed("squeue keeps failing: {}\nThe jobs go on, and --resume collects them.", trim(queue.output));
  }

  void cancel(const std::string& name) override {
    const Captured answer = ask_slurm({"scancel", "--name=" + name, fmt::format("--user={}", getuid())});
    if (!answer.succeeded) warn("`scancel --name={}` failed: {}", name, trim(answer.output));
  }

 private:
  Words command_, options_;
  std::size_t array_limit_ = SIZE_MAX;  // 0 where arrays are switched off
  double last_answer_s_ = monotonic_s();
};

}  // namespace

std::unique_ptr<Launcher> slurm_launcher(Words command, Words sbatch_options) {
  return std::make_unique<SlurmLauncher>(std::move(command), std::move(sbatch_options));
}

}  // namespace wattune
