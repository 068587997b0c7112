#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace wattune {

// To standard output. A result that cannot be written is an error, not a silence.
void print(std::string_view text);
void print_json(const nlohmann::ordered_json& json);

}  // namespace wattune
