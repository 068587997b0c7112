#pragma once

#include "tune/search/parameter_search.hpp"
#include "tune/searcher.hpp"

namespace wattune {

// Searches a space of parameters, which may include knobs. With `is_live`, the best few then run again in turn, since
// the winner of single runs is partly the luckiest; and the reference leaves every knob as it was found.
std::unique_ptr<Searcher> make_parameter_searcher(ParameterProblem problem, bool is_live);

}  // namespace wattune
