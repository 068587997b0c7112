#pragma once

#include "os/channel.hpp"

namespace wattune {

// Answers one client until it is gone or a signal comes; then restores every GPU and ends the client's job.
void serve(const Channel& client);

}  // namespace wattune
