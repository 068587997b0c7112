#include "rerun/kernel_runner.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "kernel/kernel_study.hpp"
#include "kernel/kernel_trial.hpp"
#include "os/interrupt.hpp"

namespace wattune {
namespace {

constexpr double kKernelTimeoutS = 60;

Descriptor memory_file() {
  Descriptor file(memfd_create("wattune", 0));
  if (!file) throw work_failed("cannot make a file in memory: {}", last_error());
  return file;
}

void replace_content(int file, std::string_view bytes) {
  if (ftruncate(file, 0) != 0 || lseek(file, 0, SEEK_SET) != 0 || !write_all(file, bytes))
    throw work_failed("out of memory: {}", last_error());
}

std::string content_of(int file) {
  lseek(file, 0, SEEK_SET);
  return read_all(file);
}

RunOptions for_child(const RunOptions& options) {
  return {.output = RunOptions::Output::hidden,
          .prepare = options.prepare,
          .timeout_s = options.timeout_s.value_or(kKernelTimeoutS)};
}

Json answer_request(const Json& request, int expected_file) {
  const KernelSpec spec = kernel_spec_from(request["tables"]);
  if (spec.digest != request["digest"])
    throw bad_input("the kernel's source changed during the tuning; start it again");
  std::filesystem::current_path(spec.folder);
  const auto setting = request["setting"].get<Setting>();
  if (request["for_reference"]) {
    const KernelReference reference = make_reference(spec, setting);
    replace_content(expected_file, reference.outputs);
    return {{"device", reference.device}, {"pci_vendor", reference.pci_vendor}};
  }
  std::vector<Gpu> metered;
  if (!request["gpu"].is_null()) {
    metered = select_gpus(request["gpu"]).required().gpus;
    metered[0].sensors.timing = request["sensor"];
  }
  return {{"run", try_kernel(spec, setting, content_of(expected_file), metered)}};
}

}  // namespace

KernelRunner::KernelRunner(GpuSetup& setup, const Json& tables, const Setting& first_setting, std::optional<Gpu> gpu,
                           const RunOptions& options)
    : setup_(setup),
      spec_(kernel_spec_from(tables)),
      tables_(json_text(tables)),
      gpu_(std::move(gpu)),
      messages_(memory_file()),
      expected_(memory_file()),
      child_(setup, spec_.workload,
             {{own_program(), kKernelWorker, std::to_string(messages_.get()), std::to_string(expected_.get())}},
             for_child(options)) {
  const auto [run, reply] = ask_child({without_knobs(first_setting)}, true);
  throw_if_interrupted();
  if (!run.ok()) throw work_failed("the reference: {}", run.detail);
  device_ = reply["device"];
  if (gpu_ && reply["pci_vendor"] != gpu_->pci_vendor) gpu_.reset();
}

Measurement KernelRunner::run(const Trial& trial) {
  auto [process, reply] = ask_child(trial, false);
  Measurement run =
      process.ok() ? reply["run"].get<Measurement>() : Measurement{.status = process.status, .detail = process.detail};
  // The child measures the GPU itself, so only here can its clocks be checked.
  if (run.ok() && setup_.hold) {
    for (const auto& [knob, cause] : setup_.hold->knobs_not_reached(run))
      run = {.status = Status::failed, .detail = cause};
  }
  run.device = device_;
  run.workload = process.workload;
  run.setting = trial.setting;
  run.counters[kSourceDigest] = spec_.digest;
  std::tie(run.machine, run.driver, run.taken_at) = std::tie(process.machine, process.driver, process.taken_at);
  return run;
}

std::pair<Measurement, Json> KernelRunner::ask_child(const Trial& trial, bool for_reference) {
  const Json request{{"tables", parse_json(tables_)},
                     {"digest", spec_.digest},
                     {"setting", trial.setting},
                     {"for_reference", for_reference},
                     {"gpu", gpu_ ? Json(gpu_->uuid) : Json()},
                     {"sensor", gpu_ ? Json(gpu_->sensors.timing) : Json()}};
  replace_content(messages_.get(), json_text(request));
  Measurement process = child_.run(trial);
  if (!process.ok()) return {process, Json()};
  Json reply = parse_json(content_of(messages_.get()));
  if (reply.contains("error"))
    throw Error(reply["fault"].get<Fault>(),
                (for_reference ? "the reference: " : "") + reply["error"].get<std::string>());
  return {process, reply};
}

int kernel_worker_main(const Words& descriptors) {
  if (descriptors.size() != 2) throw bad_input("{} is for Wattune's own use", kKernelWorker);
  // A kernel that hangs must not outlive a tuner that was killed, and crashes are expected here.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  const int messages = std::stoi(descriptors[0]);
  Json reply;
  try {
    reply = answer_request(parse_json(content_of(messages)), std::stoi(descriptors[1]));
  } catch (const Error& error) {
    reply = {{"error", error.what()}, {"fault", error.fault()}};
  }
  replace_content(messages, json_text(reply));
  // Some drivers crash or hang while they unload.
  _exit(0);
}

}  // namespace wattune
