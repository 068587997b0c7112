#include "cli/commands.hpp"

#include <array>

namespace wattune {

std::span<const CommandInfo> commands() {
  static constexpr auto kCommands = std::to_array<CommandInfo>({
      {"auto", "[-- COMMAND...]", "Save energy on a job or server while it runs, with no change to it",
       "wattune auto -- python train.py", auto_command},
      {"tune", "-- COMMAND...", "Find the setting that does a job on the least energy",
       "wattune tune --max-slowdown 5% -- python train.py", tune_command},
      {"run", "-- COMMAND...", "Run a command at its tuned setting, then put the GPU back",
       "wattune run -- python train.py", run_command},
      {"measure", "-- COMMAND...", "Measure a command's time and energy", "wattune measure -- python train.py",
       measure_command},
      {"bench", "'COMMAND {NAME}'...", "Compare commands' time and energy over a grid of values",
       "wattune bench --param side=256,512 'earthquake 1000 {side} --backend serial' 'earthquake 1000 {side}'",
       bench_command},
      {"profile", "-- COMMAND...", "Show power over time within one run, finer than the sensor",
       "wattune profile --duration 30s -- ./kernel", profile_command},
      {"energy", "LOG", "Add up the energy in an nvidia-smi or dcgmi log", "wattune energy power.csv --from 30s",
       energy_command},
      {"calibrate", "", "Measure the timing of a GPU's power sensor", "wattune calibrate --gpu 0", calibrate_command},
      {"heat", "[-- COMMAND...]", "Bring a GPU to a working temperature", "wattune heat --to 68C", heat_command},
      {"fit", "FILE...", "Learn how time and power follow the clocks, from sweeps",
       "wattune fit sweep.csv --out gpu.model", fit_command},
      {"predict", "FILE...", "Predict time and power at every setting, from one profile",
       "wattune predict profile.csv --model gpu.model", predict_command},
      {"savings", "FILE...", "Study what choosing clocks saves on a sweep",
       "wattune savings sweep.csv --max-slowdown 5%", savings_command},
      {"defaults", "[FILE...]", "Pick kernel parameters that carry across devices",
       "wattune defaults caches/*.json --export-header tuned.hpp", defaults_command},
      {"report", "[FILE...]", "Write results as one HTML page with charts", "wattune report --out report.html",
       report_command},
      {"space", "FILE", "Count or list the settings that a study or T1 file allows", "wattune space study.toml --list",
       space_command},
      {"doctor", "", "Check what works on each GPU, and how to fix what does not", "wattune doctor --load",
       doctor_command},
      {"devices", "", "List the GPUs with their sensors and knobs", "wattune devices", devices_command},
      {"restore", "", "Put back GPUs that a killed run left changed", "wattune restore", restore_command},
      {"allow", "USER|%GROUP", "For administrators: let a user or group change clocks", "wattune allow %gpu-users",
       allow_command},
      {"list", "", "Show what the store holds", "wattune list", list_command},
      {"import", "FILE...", "Add results to the store", "wattune import sweep.csv", import_command},
      {"export", "", "Write the store's results as CSV or JSON", "wattune export --out results.csv", export_command},
      {"forget", "[-- COMMAND...]", "Remove a stored best setting", "wattune forget -- python train.py",
       forget_command},
  });
  return kCommands;
}

}  // namespace wattune
