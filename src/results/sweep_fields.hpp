// Which of a sweep's columns hold what.
#pragma once

#include "text/columns.hpp"

namespace wattune {

struct SweepFields {
  std::optional<FoundColumn> device, time, power, energy;
  std::vector<FoundColumn> workload;  // its name is made of these
  std::vector<FoundColumn> gpu, repeat;
  std::vector<std::pair<const char*, FoundColumn>> knobs;

  // Throws, with the headers and the option to type, if the time or the energy is missing.
  static SweepFields of(const Table& table, const ColumnChoices& choices);
};

// Whether a knob's header says that it holds what was asked for, or what the GPU reached.
bool says_asked_for(const std::string& key);
bool says_reached(const std::string& key);

bool is_sweep_header(const TableHeader& header, const ColumnChoices& choices);

}  // namespace wattune
