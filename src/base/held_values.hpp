#pragma once

#include <string_view>

#include "base/error.hpp"
#include "base/measurement.hpp"

namespace wattune {

// Bounds what a reader keeps of its input. It counts values, so that wide, narrow and wordy files all stay within 1 GB.
class HeldValues {
 public:
  static constexpr std::size_t kMost = 6'000'000;
  static constexpr std::size_t kPerRow = 8;

  // `source` names the input in the error.
  void add(std::size_t values, std::string_view source) {
    count_ += values;
    if (count_ > kMost) throw bad_input("{} passes the limit of {} values held at once; split it", source, kMost);
  }

 private:
  std::size_t count_ = 0;
};

// How many values a string counts as. A short one counts as none, since it is stored inside its owner.
inline std::size_t values_in(std::string_view text) { return text.size() / 32; }

inline std::size_t values_in(const Setting& setting) {
  std::size_t values = setting.size();
  for (const auto& [name, value] : setting) {
    const auto* text = std::get_if<std::string>(&value);
    values += values_in(name) + (text != nullptr ? values_in(*text) : 0);
  }
  return values;
}

inline std::size_t values_in(const Counters& counters) {
  std::size_t values = counters.size();
  for (const auto& counter : counters) values += values_in(counter.first);
  return values;
}

inline std::size_t values_in(const Measurement& run) {
  std::size_t values = HeldValues::kPerRow + values_in(run.setting) + values_in(run.counters);
  for (const std::string* text : {&run.device, &run.workload, &run.detail, &run.machine, &run.driver, &run.taken_at,
                                  &run.vendor, &run.architecture}) {
    values += values_in(*text);
  }
  for (const GpuReading& gpu : run.gpus) {
    values += HeldValues::kPerRow + values_in(gpu.counters);
    for (const std::string* text : {&gpu.uuid, &gpu.name, &gpu.energy_note}) values += values_in(*text);
    for (const auto* list : {&gpu.throttle_reasons, &gpu.other_processes}) {
      for (const std::string& text : *list) values += 1 + values_in(text);
    }
  }
  return values;
}

}  // namespace wattune
