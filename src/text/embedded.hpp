#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace wattune {

// The text of each file in assets/, by its name without the folder. The build writes this function.
const std::map<std::string_view, std::string_view>& embedded_files();

// The file with each @PLACE@ filled in. They are given in the file's order, and what is filled in is never searched.
std::string filled_asset(std::string_view name, const std::vector<std::pair<std::string, std::string_view>>& places);

}  // namespace wattune
