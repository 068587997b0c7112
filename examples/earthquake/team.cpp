#include "team.hpp"

#include <chrono>

namespace earthquake {
namespace {

// Waking a sleeper takes as long as a small round, so poll first, but briefly: the core may be needed.
void wait_for_change(const std::atomic<unsigned>& value, unsigned old) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(30);
  while (value == old) {
    if (std::chrono::steady_clock::now() > deadline) value.wait(old);
  }
}

}  // namespace

Team::Team(int size) : claims_(size) {
  try {
    for (int member = 1; member < size; ++member) helpers_.emplace_back(&Team::serve, this, member);
  } catch (...) {
    stop();
    throw;
  }
}

Team::~Team() { stop(); }

void Team::run(const std::function<void(int)>& task) {
  task_ = &task;
  unfinished_ = claims_.size();
  const unsigned round = ++round_;
  round_.notify_all();
  take_tasks(0, round);
  while (const unsigned left = unfinished_) wait_for_change(unfinished_, left);
}

void Team::serve(int member) {
  for (unsigned round = 0;;) {
    wait_for_change(round_, round);
    round = round_;
    if (stopping_) return;
    take_tasks(member, round);
  }
}

// A member starts with its own task, whose rows are still in its cache.
void Team::take_tasks(int member, unsigned round) {
  for (std::size_t offset = 0; offset < claims_.size(); ++offset) {
    const int index = (member + offset) % claims_.size();
    std::atomic<unsigned>& claimed = claims_[index].round;
    unsigned previous = round - 1;
    if (claimed != previous || !claimed.compare_exchange_strong(previous, round)) continue;
    (*task_)(index);
    if (--unfinished_ == 0) unfinished_.notify_one();
  }
}

void Team::stop() {
  stopping_ = true;
  round_ += 2;  // not the next round, so that a late helper finds nothing to claim
  round_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

}  // namespace earthquake
