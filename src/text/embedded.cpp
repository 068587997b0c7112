#include "text/embedded.hpp"

namespace wattune {

std::string filled_asset(std::string_view name, const std::vector<std::pair<std::string, std::string_view>>& places) {
  std::string_view rest = embedded_files().at(name);
  std::string text;
  for (const auto& [place, content] : places) {
    const std::size_t at = rest.find('@' + place + '@');
    text.append(rest.substr(0, at)).append(content);
    rest = rest.substr(at + place.size() + 2);
  }
  return text.append(rest);
}

}  // namespace wattune
