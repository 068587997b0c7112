#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "text/text_input.hpp"

namespace wattune {

// The document as JSON, with its keys in the file's order. Errors give `name`, the line and the column.
Json parse_toml(std::string_view text, const std::string& name);
Json read_toml(TextInput& input);

}  // namespace wattune
