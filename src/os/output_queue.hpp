// While a job runs, a reader that has stopped reading must not hold up the thread that puts the GPU back. So whatever
// may have to wait for a reader is done by another thread, in order.
#pragma once

#include <functional>

namespace wattune {

// From now on our messages go through the queue.
void queue_messages();

void queue_output(std::function<void()> work);

// Returns once all that was queued is done. After a signal that asks us to end, it waits only for a moment.
void wait_for_queued_output();

}  // namespace wattune
