#pragma once

#include "kernel/kernel_spec.hpp"
#include "text/fields.hpp"

namespace wattune {

// The tables of a study file that describe a kernel, with their paths made absolute; null if it has none.
Json kernel_tables_in(Fields& study, const std::string& study_path);

// Reads the source and checks everything that can be checked without running it.
KernelSpec kernel_spec_from(const Json& tables);

}  // namespace wattune
