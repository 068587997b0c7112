#include "cli/commands.hpp"

#include <array>

namespace wattune {

std::span<const CommandInfo> commands() {
  constexpr const char *kSave = "Save energy", *kMeasure = "Measure", *kStudy = "Learn from recorded sweeps",
                       *kKernels = "Choose kernel parameters (with `tune --study`)", *kSetUp = "Set up and repair",
                       *kResults = "See and keep results";
  static constexpr auto kCommands = std::to_array<CommandInfo>({
      {kSave, "auto", "[-- COMMAND...]", "Tune a job or server while it runs, with no change to it",
       "wattune auto -- python train.py", "--max-slowdown --pid --gpu --report", auto_command},
      {kSave, "tune", "-- COMMAND...", "Run a short job several times, to find its best setting",
       "wattune tune --max-slowdown 5% -- python train.py", "--max-slowdown --gpu --name --max-time --report",
       tune_command},
      {kSave, "run", "-- COMMAND...", "Run a job at the setting that `tune` found, then put the GPU back",
       "wattune run -- python train.py", "--gpu --name --set", run_command},
      {kMeasure, "measure", "-- COMMAND...", "Measure a command's time and energy",
       "wattune measure -- python train.py", "--gpu --repeat --json", measure_command},
      {kMeasure, "bench", "'COMMAND {NAME}'...", "Compare the time and energy of commands, over a grid of values",
       "wattune bench --param side=256,512 'earthquake 1000 {side} --backend serial' 'earthquake 1000 {side}'",
       "--param --runs --gpu --report", bench_command},
      {kMeasure, "profile", "-- COMMAND...",
       "Show how power changes within one run, in finer detail than the sensor gives",
       "wattune profile --duration 30s -- ./kernel", "--duration --gpu --report", profile_command},
      {kMeasure, "energy", "LOG", "Add up the energy in a power log, such as nvidia-smi's",
       "wattune energy power.csv --from 30s", "--from --to --column", energy_command},
      {kMeasure, "calibrate", "", "Measure how quickly a GPU's power sensor responds", "wattune calibrate --gpu 0", "",
       calibrate_command},
      {kMeasure, "heat", "[-- COMMAND...]", "Warm a GPU to its working temperature", "wattune heat --to 68C", "",
       heat_command},
      {kStudy, "savings", "FILE...", "Show how much energy the right clocks would save on a sweep",
       "wattune savings sweep.csv --max-slowdown 5%", "--max-slowdown --column --report", savings_command},
      {kStudy, "fit", "FILE...", "Fit a model of how time and power depend on the clocks",
       "wattune fit sweep.csv --out gpu.model", "--out --device --column", fit_command},
      {kStudy, "predict", "FILE...", "Predict time and power at every setting, from one measured run",
       "wattune predict profile.csv --model gpu.model", "--model --max-slowdown --all", predict_command},
      {kKernels, "space", "FILE", "Count or list the settings that a study or T1 file allows",
       "wattune space study.toml --list", "", space_command},
      {kKernels, "defaults", "[FILE...]", "Pick default kernel parameters that work well across devices",
       "wattune defaults caches/*.json --export-header tuned.hpp", "--export-header --objective --report",
       defaults_command},
      {kResults, "report", "[FILE...]", "Write results as one HTML page with charts",
       "wattune report --out report.html", "--out --device --workload", report_command},
      {kResults, "list", "", "Show the stored results", "wattune list", "", list_command},
      {kResults, "import", "FILE...", "Add results from files to the store", "wattune import sweep.csv", "",
       import_command},
      {kResults, "export", "", "Write the stored results as CSV or JSON", "wattune export --out results.csv", "",
       export_command},
      {kResults, "forget", "[-- COMMAND...]", "Remove the setting that `tune` stored for a job",
       "wattune forget -- python train.py", "", forget_command},
      {kSetUp, "doctor", "", "Check what works on each GPU, and say how to fix what does not", "wattune doctor --load",
       "", doctor_command},
      {kSetUp, "devices", "", "List the GPUs, with their sensors, clocks and power limits", "wattune devices", "",
       devices_command},
      {kSetUp, "allow", "USER|%GROUP", "Let a user or group change clocks (for administrators)",
       "wattune allow %gpu-users", "", allow_command},
      {kSetUp, "restore", "", "Put back GPUs that a killed run left changed", "wattune restore", "", restore_command},
  });
  return kCommands;
}

}  // namespace wattune
