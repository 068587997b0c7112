// The two tables that Wang and Chu's scripts write: cycles, and power, each as measured and as modelled.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "predict/savings.hpp"
#include "text/text_input.hpp"

namespace wattune {

class PublishedTables {
 public:
  // False, with nothing read, if the input is neither table.
  bool read(TextInput& input);
  bool empty() const { return cycles_file_.empty() && power_file_.empty(); }

  // The workloads and settings that both tables have. A time is that of one round.
  std::vector<ModelledSweep> sweeps(const std::string& device, const Setting& chosen_default) const;

 private:
  struct Cell {
    std::vector<double> cycles, modelled_cycles, power_w, modelled_power_w;  // repeats are averaged
    wang2018::Regime regime{};
  };

  std::string cycles_file_, power_file_;
  std::map<std::string, std::map<Setting, Cell>> cells_;
};

}  // namespace wattune
