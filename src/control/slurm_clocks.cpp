#include "control/slurm_clocks.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/log.hpp"
#include "control/clock_check.hpp"
#include "control/limits.hpp"
#include "device/knob_errors.hpp"
#include "os/host.hpp"
#include "os/spawn.hpp"

namespace wattune {
namespace {

constexpr std::string_view kStepReady = "wattune-step-ready";
constexpr std::string_view kSlurmFailure = "Could not set frequencies";
constexpr double kStepStartS = 120;

// Slurm sets nothing unless the request names both clocks.
std::string frequency_option(const Setting& clocks) {
  const auto clock = [&](const char* knob) { return clocks.contains(knob) ? to_text(clocks.at(knob)) : "high"; };
  return fmt::format("--gpu-freq={},memory={}", clock(kCoreMhz), clock(kMemMhz));
}

}  // namespace

bool is_in_slurm_job() { return environment("SLURM_JOB_ID").has_value(); }

SlurmClocks::SlurmClocks(std::vector<Gpu> gpus) : gpus_(std::move(gpus)), found_(limits_now()) {}

SlurmClocks::~SlurmClocks() {
  try {
    set({});
  } catch (const std::exception& error) {
    warn("{}", error.what());
  }
}

Setting SlurmClocks::limits_now() const {
  Setting limits;
  for (const Gpu& gpu : gpus_) {
    const auto controls = gpu.device->controls();
    for (const auto& [control, value] : controls->snapshot())
      lower_ceiling(limits, controls->limits_in(control, value));
  }
  limits.erase(kPowerLimitW);
  return limits;
}

HoldStatus SlurmClocks::status(const std::optional<Setting>& found) const {
  HoldStatus status{.applied = setting_, .locks = found.value_or(Setting{}), .ceiling = found_};
  lower_ceiling(status.ceiling, status.locks);
  status.knobs = {
      {kCoreMhz, Availability::usual}, {kMemMhz, Availability::on_request}, {kPowerLimitW, Availability::none}};
  return status;
}

void SlurmClocks::set(const Setting& setting) {
  if (setting.contains(kPowerLimitW)) throw KnobUnsupported("a power limit needs root; Slurm sets only clocks");
  if (setting == setting_) return;
  end_step();
  setting_.clear();
  if (setting.empty()) return put_back();
  Setting clocks = setting;
  clocks.insert(found_.begin(), found_.end());
  start_step(clocks);
  setting_ = setting;
}

// Before 26.05, Slurm may not reset the clocks after a step. Then a last step leaves them as they were found.
void SlurmClocks::put_back() {
  if (limits_now() == found_) return;
  start_step(found_);
  end_step();
}

std::string SlurmClocks::why_not() const {
  return fmt::format("Slurm sets application clocks, which this cluster or its driver ({}) may not allow",
                     gpus_.front().driver);
}

void SlurmClocks::start_step(const Setting& clocks) {
  Pipe input = make_pipe(), output = make_pipe();
  Words words{"srun",
              "--overlap",
              "--nodes=1",
              "--ntasks=1",
              frequency_option(clocks),
              "/bin/sh",
              "-c",
              fmt::format("echo {} >&2; exec cat", kStepReady)};
  // In a job of several nodes, the step has to land on this one.
  if (const auto node = environment("SLURMD_NODENAME")) words.insert(words.end() - 3, "--nodelist=" + *node);
  step_ = spawn(words, {}, {input.read.get(), output.write.get(), output.write.get()}).pid;
  step_input_ = std::move(input.write);
  step_output_ = std::move(output.read);
  output.write = Descriptor();
  std::string said;
  while (said.find(kStepReady) == std::string::npos) {
    std::array<char, 1024> bytes{};
    const ssize_t count =
        wait_readable(step_output_.get(), kStepStartS) ? read(step_output_.get(), bytes.data(), bytes.size()) : 0;
    if (count <= 0) {
      kill(step_, SIGTERM);
      end_step();
      throw device_error("there is no permission to set clocks, and `srun --gpu-freq` did not start: {}", trim(said));
    }
    said.append(bytes.data(), count);
  }
  if (said.find(kSlurmFailure) == std::string::npos) return;
  end_step();
  throw device_error("there is no permission to set clocks, and Slurm could not set them either. {}", why_not());
}

void SlurmClocks::end_step() {
  step_input_ = Descriptor();
  if (step_ != 0) TEMP_FAILURE_RETRY(waitpid(std::exchange(step_, 0), nullptr, 0));
}

std::map<std::string, std::string> SlurmClocks::clocks_not_set(const GpuReading& gpu) const {
  auto causes = clocks_not_reached(setting_, gpu);
  for (auto& [knob, cause] : causes) cause += ". " + why_not();
  for (const auto& [knob, mhz] : setting_) {
    if (!gpu.core_mhz) causes[knob] = "the run was too short to see whether Slurm set the clock";
  }
  return causes;
}

}  // namespace wattune
