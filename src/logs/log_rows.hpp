// The layouts of power logs, each read into the same rows.
#pragma once

#include "logs/power_log.hpp"

namespace wattune {

struct LogRow {
  std::string_view gpu_id, gpu_name;  // empty where the log has none
  std::optional<double> t_s, power_w;
  std::string_view host;
  std::optional<double> limit_w;
};

using LogRowSink = std::function<void(const LogRow&)>;

// Each returns nothing if the input has another layout, and else how many damaged rows it passed over.
std::optional<std::size_t> read_query_rows(TextInput& input, const LogOptions& options, const LogRowSink& sink);
std::optional<std::size_t> read_smi_text_rows(TextInput& input, const LogRowSink& sink);
std::optional<std::size_t> read_monitor_rows(TextInput& input, const LogRowSink& sink);

}  // namespace wattune
