#pragma once

#include "tune/search/alternation.hpp"
#include "tune/search/knob_search.hpp"

namespace wattune {

using Rejections = std::map<Setting, Alternation::Decision>;

// The tried setting to confirm next, if any is worth the runs. It is faster than every one that proved too slow.
std::optional<Setting> next_candidate(const std::vector<Prospect>& prospects, const Rejections& rejected);

}  // namespace wattune
