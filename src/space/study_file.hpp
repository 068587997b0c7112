// A study written as TOML. Its top-level keys are the command line's options.
#pragma once

#include <string>
#include <vector>

#include "space/parameter.hpp"
#include "text/fields.hpp"
#include "text/text_input.hpp"

namespace wattune {

// Refuses a key that is neither a study's own nor one of `options`, and one that has slipped into a table.
Fields read_study(TextInput& input, const std::vector<std::string>& options);
Fields read_study_file(const std::string& path, const std::vector<std::string>& options);

// The table of that name, such as `side = [256, 512]`. A single text may be a range, and
// `side = { python = "[2**i for i in range(6)]" }` gives the values by an expression.
std::vector<Parameter> parameters_in(Fields& study, std::string_view table);

}  // namespace wattune
