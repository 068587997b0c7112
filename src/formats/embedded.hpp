#pragma once

#include <map>
#include <string_view>

namespace wattune {

// The text of each file in assets/, by its name without the folder. The build writes this function.
const std::map<std::string_view, std::string_view>& embedded_files();

}  // namespace wattune
