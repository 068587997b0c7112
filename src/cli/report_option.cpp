#include "cli/report_option.hpp"

#include "base/log.hpp"
#include "cli/shared_options.hpp"

namespace wattune {

void ReportOption::declare(Arguments& arguments) {
  arguments.text("--report", "FILE", path_, "Also write the result as an HTML page");
}

void ReportOption::check(Words inputs) const { check_destination(path_, std::move(inputs)); }

void ReportOption::write(const std::function<Json()>& page) {
  if (path_.empty()) return;
  try {
    write_file(path_, page_html(page()));
  } catch (const std::exception& error) {
    warn("the report was not written: {}", error.what());
    status_ = static_cast<int>(Fault::work_failed);
  }
}

}  // namespace wattune
