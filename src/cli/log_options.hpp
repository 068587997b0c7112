#pragma once

#include "base/text.hpp"
#include "cli/column_option.hpp"
#include "logs/power_log.hpp"

namespace wattune {

// What `energy` and `profile --log` may have to be told about a log.
inline void add_log_options(Arguments& arguments, LogOptions& options) {
  add_column_option(arguments, options.choices);
  arguments.duration("--interval", options.interval_s, "The time between samples, for a log without timestamps");
  arguments.count("--gpus", options.gpus, 1, "How many GPUs the log covers, if its rows do not name them");
  arguments.option("--columns", "LIST", "The --query-gpu list of a log without a header",
                   [&options](const std::string& text) {
                     for (const std::string_view title : split(text, ',')) options.columns.emplace_back(trim(title));
                   });
}

}  // namespace wattune
