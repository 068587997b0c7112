#pragma once

#include <functional>
#include <memory>

#include "device/selection.hpp"
#include "meter/heat_watch.hpp"

namespace wattune {

struct HeatOptions {
  std::optional<double> target_c;
  std::optional<double> limit_s;  // five minutes unless given
  Words command;                  // run again and again, in place of cuBLAS
};

struct HeatResult {
  HeatEnd end = HeatEnd::reached;
  double start_c = 0, end_c = 0;  // of the coolest GPU
  double seconds = 0;
};

// Brings GPUs to a working temperature. It changes no knob.
class Heater {
 public:
  // Refuses a target near a GPU's slowdown temperature.
  Heater(Selection selection, HeatOptions options);

  // Returns with the load freed and the power sensor settled.
  HeatResult heat();

  // For use before each run: heats only if the GPUs have cooled. True if it did.
  bool keep_warm();

 private:
  using KeepGoing = std::function<bool()>;

  double coolest_c() const;
  bool too_hot() const;
  void multiply_while(const KeepGoing& keep_going) const;
  void run_command_while(const KeepGoing& keep_going) const;

  Selection selection_;
  HeatOptions options_;
  double target_c_;
  std::vector<double> ceilings_c_;
  bool has_heated_ = false;
};

// Null unless the options name a target.
inline std::unique_ptr<Heater> heater_for(const Selection& selection, const HeatOptions& options) {
  if (!options.target_c && !options.command.empty()) throw bad_input("--heat-with needs --heat");
  return options.target_c ? std::make_unique<Heater>(selection, options) : nullptr;
}

std::string heat_text(const HeatResult& result);

}  // namespace wattune
