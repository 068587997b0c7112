#pragma once

#include <string_view>

namespace wattune {

// Whether two names can mean one model, whatever their case, spacing and vendor words.
// The series, form factor and memory size count only where both names give them. An empty name matches nothing.
bool same_gpu_model(std::string_view a, std::string_view b);

}  // namespace wattune
