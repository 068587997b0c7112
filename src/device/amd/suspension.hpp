// A Radeon with no display suspends itself after a few idle seconds, and most of its files then cannot be read.
#pragma once

#include "device/amd/boards.hpp"

namespace wattune::amd {

bool is_suspended(const Die& die);

// Wakes a suspended card, as any program that uses it does. That changes no setting, and the card goes back to sleep
// by itself. It stays suspended where we may not use it.
void wake(const Die& die);

}  // namespace wattune::amd
