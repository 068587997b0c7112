#include "control/hold.hpp"

#include <unistd.h>

#include "base/json.hpp"
#include "base/log.hpp"
#include "control/limits.hpp"
#include "control/recovery.hpp"
#include "device/knob_errors.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

using Launch = GuardianClient::Launch;

std::vector<unsigned> other_jobs_processes(const Gpu& gpu, bool job_is_this_process) {
  std::vector<unsigned> pids = gpu.compute_processes();
  if (!job_is_this_process) return pids;
  const auto relatives = std::erase_if(pids, [](unsigned pid) { return is_close_relative(static_cast<pid_t>(pid)); });
  // In a container the driver gives the host's numbers, so one that is unknown here is taken to be ours.
  if (relatives == 0 && pids.size() == 1 && !identify_process(static_cast<pid_t>(pids[0]))) pids.clear();
  return pids;
}

// The driver may list a process for a moment after it has ended.
std::vector<unsigned> lasting_processes(const Gpu& gpu, bool job_is_this_process) {
  std::vector<unsigned> pids = other_jobs_processes(gpu, job_is_this_process);
  for (int retry = 0; retry < 5 && !pids.empty(); ++retry) {
    sleep_for_s(0.2);
    pids = other_jobs_processes(gpu, job_is_this_process);
  }
  return pids;
}

}  // namespace

GpuHold::GpuHold(std::vector<Gpu> gpus, HoldOptions options) : gpus_(std::move(gpus)), options_(std::move(options)) {
  refuse_if_read_only();
  refuse_if_shared();
  try {
    take_with_permission();
  } catch (const NotPermitted&) {
    if (!options_.may_ask_slurm) throw;
    release();
    slurm_.emplace();
  }
}

void GpuHold::take_with_permission() {
  try {
    take(Launch::direct);
  } catch (const NotPermitted& error) {
    if (guardian_ && guardian_->is_root()) {
      throw NotPermitted(fmt::format(
          "{}, even as root. A container needs --cap-add SYS_ADMIN; on a virtual GPU only the host has permission",
          error.what()));
    }
    release();
    take(options_.may_prompt ? Launch::sudo : Launch::sudo_without_prompt);
  }
}

GpuHold::~GpuHold() { release_or_warn(); }

void GpuHold::recover_if_guardian_died() {
  if (!guardian_ || guardian_->alive()) return;
  warn("the guardian has died, so the GPU is being put back");
  release_or_warn();
}

void GpuHold::release_or_warn() {
  try {
    release();
  } catch (const std::exception& error) {
    warn("{}", error.what());
  }
}

void GpuHold::take(Launch how) {
  guardian_ = GuardianClient::start(how);
  for (const Gpu& gpu : gpus_) {
    guardian_->request({{"op", "hold"}, {"uuid", gpu.uuid}, {"found", options_.found.value_or(Setting{})}});
  }
  // Permission belongs to the process, so one GPU tells for all.
  guardian_->request({{"op", "test_permission"}, {"uuid", gpus_.front().uuid}});
}

void GpuHold::refuse_if_shared() const {
  if (options_.force) return;
  for (const Gpu& gpu : gpus_) {
    if (gpu.is_split_by_mig()) {
      throw device_error("{} is split by MIG, and a setting would slow every instance; --force goes on", gpu.label());
    }
    if (const auto pids = lasting_processes(gpu, options_.job_is_this_process); !pids.empty()) {
      throw device_error("{} is busy: process {} is computing there. Choose another with --gpu, or add --force",
                         gpu.label(), pids.front());
    }
  }
}

void GpuHold::verify(Measurement& run) const {
  if (slurm_) slurm_->verify(run);
}

void GpuHold::set(const Setting& setting) {
  if (slurm_) return slurm_->set(supported_setting(gpus_.front(), setting, options_.found.value_or(Setting{})));
  if (!guardian_) throw device_error("the guardian has died");
  for (const Gpu& gpu : gpus_) guardian_->request({{"op", "set"}, {"uuid", gpu.uuid}, {"setting", setting}});
}

void GpuHold::keep_only(const std::vector<Gpu>& gpus) {
  for (const Gpu& gpu : gpus_) {
    const bool kept = std::any_of(gpus.begin(), gpus.end(), [&](const Gpu& other) { return other.uuid == gpu.uuid; });
    if (!kept && guardian_) guardian_->request({{"op", "release"}, {"uuid", gpu.uuid}});
  }
  gpus_ = gpus;
}

void GpuHold::watch(const Job& job) {
  if (!guardian_ || !guardian_->alive()) return;
  try {
    guardian_->request({{"op", "watch"}, {"marker", job.marker}, {"pid", job.root.pid}, {"started", job.root.started}});
  } catch (const Error&) {
    recover_if_guardian_died();
  }
}

void GpuHold::release() {
  slurm_.reset();
  const auto guardian = std::exchange(guardian_, std::nullopt);
  if (!guardian) return;
  std::vector<std::string> failures;
  for (const Gpu& gpu : gpus_) {
    try {
      guardian->request({{"op", "release"}, {"uuid", gpu.uuid}});
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
  }
  if (failures.empty()) return;
  if (guardian->alive()) throw device_error("{}\n`wattune restore` tries again.", join(failures, "\n"));
  // Its socket closes a moment before its locks do.
  for (int retry = 0; retry < 10 && !recover_gpus(false).held.empty(); ++retry) sleep_for_s(0.05);
}

}  // namespace wattune
