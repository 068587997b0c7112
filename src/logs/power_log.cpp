#include "logs/power_log.hpp"

#include <array>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "logs/log_sorter.hpp"

namespace wattune {
namespace {

// Some of these have a time and a power, and would otherwise be read as if they were samples.
void refuse_other_forms(TextInput& input) {
  struct Form {
    const char *mark, *what;
  };
  constexpr std::array kForms{
      Form{"gpu_energy",
           "CodeCarbon's table, whose rows are whole runs and not samples. Its column gpu_energy is in kWh already"},
      Form{"GR3D_FREQ", "the output of tegrastats, which Wattune does not read"},
      Form{"<nvidia_smi_log", "nvidia-smi's XML, which Wattune does not read. Leave out -x"},
      Form{"ROCm System Management Interface",
           "rocm-smi's table, which Wattune does not read. Use `amd-smi metric --power --csv --watch 1`"}};
  const auto has = [&](const char* text) { return input.head().find(text) != std::string_view::npos; };
  for (const Form& form : kForms) {
    if (has(form.mark) && (&form != kForms.data() || has("project_name")))
      throw bad_input("{} is {}", input.name(), form.what);
  }
}

}  // namespace

std::vector<LoggedGpu> read_power_log(TextInput& input, const LogOptions& options, const LogSink& sink) {
  LogSorter sorter(input.name(), options, sink);
  refuse_other_forms(input);
  const LogRowSink add = [&](const LogRow& row) { sorter.add(row); };
  std::optional<std::size_t> damaged = read_smi_text_rows(input, add);
  if (!damaged) damaged = read_monitor_rows(input, add);
  if (!damaged) damaged = read_query_rows(input, options, add);
  if (!damaged) {
    // What looks like a header may be only a line of text above the rows.
    if (const auto header = find_any_header(input)) {
      throw bad_input("{}. If that line is no header, name all the --columns",
                      missing_column(input.name(), *header, "the power", "power_w").what());
    }
    throw bad_input("{} has no header. For a log made with noheader, name its --columns", input.name());
  }
  if (*damaged > 0) warn("{}: passed over {}", input.name(), counted(*damaged, "cut-off or damaged row"));
  return sorter.finish();
}

}  // namespace wattune
