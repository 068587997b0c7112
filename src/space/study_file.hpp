// A study written as TOML. Its top-level keys are the command line's options.
#pragma once

#include <string>
#include <vector>

#include "space/parameter.hpp"
#include "text/fields.hpp"

namespace wattune {

Fields read_study_file(const std::string& path);

// The table of that name, such as `side = [256, 512]`. A single text may be a range, and
// `side = { python = "[2**i for i in range(6)]" }` gives the values by an expression.
std::vector<Parameter> parameters_in(Fields& study, std::string_view table);

}  // namespace wattune
