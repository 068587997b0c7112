// Parameters with constraints, from a study in TOML or from the autotuning community's T1 format.
#pragma once

#include <string>
#include <vector>

#include "space/parameter.hpp"
#include "text/text_input.hpp"

namespace wattune {

struct SpaceDescription {
  std::vector<Parameter> parameters;
  std::vector<std::string> constraints;
  Setting constants;
};

// Tells the format by the content. `options` are the other keys that a study may have.
SpaceDescription read_space_file(const std::string& path, const std::vector<std::string>& options);
SpaceDescription read_t1(TextInput& input);

}  // namespace wattune
