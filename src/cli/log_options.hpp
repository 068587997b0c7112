#pragma once

#include "base/text.hpp"
#include "cli/arguments.hpp"
#include "logs/power_log.hpp"

namespace wattune {

// What `energy` and `profile --log` may have to be told about a log.
inline void add_log_options(Arguments& arguments, LogOptions& options) {
  arguments.duration("--interval", options.interval_s, "The time between samples, for a log without timestamps");
  arguments.count("--gpus", options.gpus, 1, "How many GPUs take turns in a log without an index");
  arguments.option("--columns", "LIST", "The --query-gpu list of a log without a header",
                   [&options](const std::string& text) {
                     for (const std::string_view title : split(text, ',')) options.columns.emplace_back(trim(title));
                   });
}

}  // namespace wattune
