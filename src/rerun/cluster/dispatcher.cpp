#include "rerun/cluster/dispatcher.hpp"

#include <re2/re2.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "base/log.hpp"
#include "control/recovery.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "rerun/open_gpus.hpp"

namespace wattune {
namespace {

// A shared scheduler is asked less often the longer its jobs take.
constexpr double kFirstPollS = 0.1, kLongestPollS = 15, kPollGrowth = 1.15;
constexpr double kNetworkDelayS = 5;
constexpr std::streamoff kLogTailBytes = 2000;

std::string log_tail(const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) return "It wrote no log: it never started, or its node does not share the --task-dir.";
  file.seekg(std::max<std::streamoff>(0, file.tellg() - kLogTailBytes));
  return std::string(trim(std::string(std::istreambuf_iterator<char>(file), {})));
}

// The result files of one round.
class RoundReader {
 public:
  RoundReader(const std::string& folder, std::size_t count, const Dispatcher::LineSink& sink)
      : folder_(folder), sink_(sink), offsets_(count), ends_(count) {}

  // True once every task is done.
  bool read_news() {
    list_folder(folder_);  // makes an NFS client look again for files that were missing
    for (std::size_t i = 0; i < ends_.size(); ++i) {
      if (ends_[i].contains("done")) continue;
      read_result_lines(TaskFiles{folder_, i}.results(), offsets_[i], [&](const Json& line) {
        ends_[i] = line.contains("done") || line.contains("error") ? line : Json();
        if (ends_[i].is_null()) sink_(line);
      });
    }
    return std::ranges::all_of(ends_, [](const Json& end) { return end.contains("done"); });
  }

  bool any_is_silent() const { return std::ranges::any_of(ends_, &Json::is_null); }

  std::vector<LostTask> lost() const {
    std::vector<LostTask> tasks;
    for (std::size_t i = 0; i < ends_.size(); ++i) {
      if (ends_[i].contains("done")) continue;
      const TaskFiles files{folder_, i};
      tasks.push_back({parse_json(read_small_file(files.input()).value_or("{}")),
                       ends_[i].is_null()
                           ? work_failed("task {} ended before it was done. {}", i, log_tail(files.log()))
                           : Error(ends_[i].at("fault"), ends_[i].at("error"))});
    }
    return tasks;
  }

 private:
  const std::string& folder_;
  const Dispatcher::LineSink& sink_;
  std::vector<std::size_t> offsets_;
  std::vector<Json> ends_;
};

void remove_round(const std::string& folder) {
  std::error_code ignored;  // NFS keeps a log that is still open
  std::filesystem::remove(folder + "/round.json", ignored);
  std::filesystem::remove_all(folder, ignored);
}

}  // namespace

bool ClusterOptions::asks_for_gpu() const {
  const bool by_variable =
      environment("SBATCH_GRES") || environment("SBATCH_GPUS") || environment("SBATCH_GPUS_PER_NODE");
  return by_variable || RE2::PartialMatch(" " + join(sbatch, " "), R"( (-G|--gpus|--gres[= ]\S*gpu))");
}

Dispatcher::Dispatcher(const ClusterOptions& options, std::string key, const std::vector<Gpu>& local_gpus)
    : launcher_(options.slurm ? slurm_launcher(options.own_command, options.sbatch)
                              : local_launcher(options.own_command, local_gpus)),
      key_(std::move(key)),
      folder_(std::filesystem::absolute(options.folder).lexically_normal()),
      max_tasks_(options.max_tasks) {
  catch_interrupts();
}

std::vector<LostTask> Dispatcher::attach(const Store& store, const Study& study, const LineSink& sink) {
  for (const Document& document : store.documents(Document::kSensor)) calibrations_[document.key] = document.record;
  folder_ = std::filesystem::path(folder_) / (".wattune-tasks-" + study.state);
  const auto text = read_small_file(folder_ + "/round.json");
  if (!text) return {};
  note("Collecting the tasks of the earlier run.");
  const Json round = parse_json(*text);
  return follow(round.at("name"), round.at("count"), sink);
}

std::vector<LostTask> Dispatcher::run(std::size_t count, const std::function<Json(std::size_t)>& input_of,
                                      const LineSink& sink) {
  remove_round(folder_);
  make_folder(folder_, 0700);
  const std::string name = "wattune-" + random_token().substr(0, 12);
  try {
    for (std::size_t i = 0; i < count; ++i) {
      Json input = input_of(i);
      input.update({{"key", key_}, {"calibrations", calibrations_}});
      write_file(TaskFiles{folder_, i}.input(), json_text(input));
    }
    // Written first, so that there is no moment at which the jobs could not be found again.
    write_file(folder_ + "/round.json", json_text({{"name", name}, {"count", count}}));
    launcher_->start(name, folder_, count);
  } catch (const Error&) {
    launcher_->cancel(name);  // sbatch can fail after the job was accepted
    remove_round(folder_);
    throw_if_interrupted();
    throw;
  }
  return follow(name, count, sink);
}

std::vector<LostTask> Dispatcher::follow(const std::string& name, std::size_t count, const LineSink& sink) {
  RoundReader reader(folder_, count, sink);
  const auto wait_s = [](double seconds) {
    if (interrupt_signal() == 0) wait_readable(signal_descriptor(), seconds);
  };
  for (double pause_s = kFirstPollS; !reader.read_news() && interrupt_signal() == 0 && launcher_->is_active(name);) {
    drain_signal_descriptor();
    wait_s(pause_s);
    if (launcher_->outlives_us()) pause_s = std::min(kLongestPollS, pause_s * kPollGrowth);
  }
  if (interrupt_signal() != 0 && interrupt_signal() != SIGINT && launcher_->outlives_us()) {
    note("The jobs go on. --resume collects them, and `scancel --name={}` ends them.", name);
    throw_if_interrupted();
  }
  if (interrupt_signal() != 0) launcher_->cancel(name);
  const double last_look_s = monotonic_s() + (launcher_->outlives_us() ? kNetworkDelayS : 0);
  while (!reader.read_news() && reader.any_is_silent() && interrupt_signal() == 0 && monotonic_s() < last_look_s)
    sleep_for_s(0.5);
  std::vector<LostTask> lost = reader.lost();
  remove_round(folder_);
  throw_if_interrupted();
  return lost;
}

Selection task_gpus(const Task& task) {
  // Where a cluster does not hide the other jobs' GPUs, a job that asked for none would see them all.
  if (task.is_under_slurm() && !environment("SLURM_JOB_GPUS"))
    return {{}, {}, "the job has none; ask for one with --sbatch=--gpus=1"};
  recover_gpus_in_passing();
  Selection selection = select_gpus("");
  for (const auto& [key, record] : task.input().at("calibrations").items())
    apply_calibration(selection.gpus, {Document::kSensor, key, record});
  return selection;
}

HoldOptions task_hold_options(const Task& task, HoldOptions options) {
  options.may_prompt = !task.is_under_slurm();
  options.may_ask_slurm = task.is_under_slurm();
  return options;
}

}  // namespace wattune
