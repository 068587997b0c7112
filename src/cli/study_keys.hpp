#pragma once

#include "os/spawn.hpp"

namespace wattune {

// The names of the options of `tune` and `bench`, any of which a study file may set.
Words study_options();

}  // namespace wattune
