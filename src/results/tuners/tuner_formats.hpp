// Other autotuners' results. Each reader turns one entry into a measurement, given the file's top-level fields.
#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"
#include "base/recording.hpp"
#include "os/files.hpp"

namespace wattune {

// Nothing for an entry that breaks the space's constraints, and so was never a candidate.
std::optional<Measurement> read_cache_entry(const Json& header, const Json& entry);
std::optional<Measurement> read_t4_entry(const Json& header, const Json& entry);
Measurement read_clblast_entry(const Json& header, const Json& entry);

void write_cache(OutputFile& file, const Recording& recording);
void write_t4(OutputFile& file, const Recording& recording);

}  // namespace wattune
