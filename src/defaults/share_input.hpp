#pragma once

#include "defaults/shares.hpp"
#include "text/columns.hpp"

namespace wattune {

// From these files or, without any, from the store. A file that names no device stands for one of its own.
std::vector<KernelShares> load_shares(const std::vector<std::string>& paths, const ColumnChoices& columns,
                                      Objective objective);

}  // namespace wattune
