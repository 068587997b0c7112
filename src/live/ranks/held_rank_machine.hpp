#pragma once

#include "live/loop/loop.hpp"
#include "live/ranks/rank_machine.hpp"

namespace wattune {

// On each machine, one rank holds and measures the GPUs of all the ranks there. They are looked for among all that
// the machine shows, whichever the rank itself may use. Gives null for the other ranks.
std::shared_ptr<RankMachine> hold_rank_machine(LoopJob job);

}  // namespace wattune
