#include "os/output_queue.hpp"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/log.hpp"
#include "os/descriptor.hpp"
#include "os/interrupt.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostQueuedMessages = 10'000;
constexpr std::chrono::seconds kPatienceAfterSignal{1};

class OutputQueue {
 public:
  // It is never destroyed, since its thread may still be waiting for a reader when the program ends.
  static OutputQueue& instance() {
    static auto* const queue = new OutputQueue;
    return *queue;
  }

  void add(std::function<void()> work, bool may_be_dropped) {
    const std::lock_guard lock(mutex_);
    if (may_be_dropped && waiting_.size() >= kMostQueuedMessages) return;
    if (!has_thread_) std::thread([this] { work_for_ever(); }).detach();
    has_thread_ = true;
    waiting_.push_back(std::move(work));
    changed_.notify_all();
  }

  void wait() {
    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, kPatienceAfterSignal, [&] { return waiting_.empty(); })) {
      if (interrupt_signal() != 0) return;
    }
  }

 private:
  void work_for_ever() {
    for (std::unique_lock lock(mutex_);; changed_.notify_all()) {
      changed_.wait(lock, [&] { return !waiting_.empty(); });
      const std::function<void()> work = std::move(waiting_.front());
      lock.unlock();
      work();
      lock.lock();
      waiting_.pop_front();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> waiting_;
  bool has_thread_ = false;
};

}  // namespace

void queue_messages() {
  set_log_writer([](const std::string& lines) {
    OutputQueue::instance().add([lines] { write_all(STDERR_FILENO, lines); }, true);
  });
}

void queue_output(std::function<void()> work) { OutputQueue::instance().add(std::move(work), false); }

void wait_for_queued_output() { OutputQueue::instance().wait(); }

}  // namespace wattune
