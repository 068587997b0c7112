#include "control/slurm_clocks.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>

#include "device/knob_errors.hpp"
#include "os/spawn.hpp"

namespace wattune {
namespace {

constexpr std::string_view kStepReady = "wattune-step-ready";
constexpr double kStepStartS = 120;
constexpr double kReachedWithin = 0.02;

}  // namespace

void SlurmClocks::set(const Setting& setting) {
  if (setting.contains(kPowerLimitW)) throw KnobUnsupported("a power limit needs root; Slurm sets only clocks");
  if (setting == setting_) return;
  end_step();
  if (setting.empty()) return;
  std::vector<std::string> clocks;
  for (const auto& [knob, mhz] : setting) clocks.push_back((knob == kMemMhz ? "memory=" : "") + to_text(mhz));
  Pipe input = make_pipe(), output = make_pipe();
  const Words words{"srun",
                    "--overlap",
                    "--nodes=1",
                    "--ntasks=1",
                    "--gpu-freq=" + join(clocks, ","),
                    "/bin/sh",
                    "-c",
                    fmt::format("echo {}; exec cat", kStepReady)};
  step_ = spawn(words, {}, {input.read.get(), output.write.get(), output.write.get()}).pid;
  step_input_ = std::move(input.write);
  step_output_ = std::move(output.read);
  output.write = Descriptor();
  for (std::string said; said.find(kStepReady) == std::string::npos;) {
    std::array<char, 1024> bytes{};
    const ssize_t count =
        wait_readable(step_output_.get(), kStepStartS) ? read(step_output_.get(), bytes.data(), bytes.size()) : 0;
    if (count <= 0) {
      kill(step_, SIGTERM);
      throw device_error("there is no permission to set clocks, and `srun --gpu-freq` did not start: {}", trim(said));
    }
    said.append(bytes.data(), count);
  }
  setting_ = setting;
}

void SlurmClocks::end_step() {
  setting_.clear();
  step_input_ = Descriptor();
  if (step_ != 0) TEMP_FAILURE_RETRY(waitpid(std::exchange(step_, 0), nullptr, 0));
}

void SlurmClocks::verify(Measurement& run) const {
  for (const GpuReading& gpu : run.gpus) {
    for (const auto& [knob, reached] : {std::pair{kCoreMhz, gpu.core_mhz}, {kMemMhz, gpu.mem_mhz}}) {
      const auto asked = number_in(setting_, knob);
      if (!run.ok() || !asked || (reached && std::abs(*reached / *asked - 1) <= kReachedWithin)) continue;
      const bool held_down = std::ranges::any_of(gpu.throttle_reasons,
                                                 [](const std::string& reason) { return reason != "clock_setting"; });
      if (reached && *reached < *asked && (held_down || gpu.busy_fraction == 0)) continue;
      run.status = Status::failed;
      run.detail =
          reached ? fmt::format("Slurm was asked for {}={}, but the GPU ran at {}; this cluster may not set clocks",
                                knob, *asked, *reached)
                  : "the run was too short to see whether Slurm set the clock";
    }
  }
}

}  // namespace wattune
