#pragma once

#include "cli/arguments.hpp"
#include "text/columns.hpp"

namespace wattune {

// Every command that reads a sweep or a power log has this option.
inline void add_column_option(Arguments& arguments, ColumnChoices& choices) {
  arguments.repeatable("--column", "FIELD=HEADER",
                       "Say which column holds a field, and in which unit, such as time_ms=Latency or power_mw=pwr",
                       [&choices](const std::string& text) { choices.add(text); });
}

}  // namespace wattune
