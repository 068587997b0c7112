#include "report/page.hpp"
#include "text/embedded.hpp"

namespace wattune {
namespace {

// No name can then end the script element or begin a comment in it.
std::string inert_json(const Json& data) {
  std::string text;
  for (const char c : json_text(data)) {
    if (c == '<' || c == '>' || c == '&') {
      text += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      text += c;
    }
  }
  return text;
}

}  // namespace

std::string page_html(const Json& data) {
  const auto& files = embedded_files();
  std::string scripts;
  for (const char* part : {"units", "elements", "table", "charts", "sweep", "heat_map", "savings", "timings",
                           "profiles", "watches", "main"})
    scripts += files.at(fmt::format("page_{}.js", part));
  return filled_asset("page.html", {{"STYLE", files.at("page.css")},
                                    {"VERSION", WATTUNE_VERSION},
                                    {"DATA", inert_json(data)},
                                    {"CHART_JS", files.at("chart.min.js")},
                                    {"SCRIPTS", scripts}});
}

}  // namespace wattune
