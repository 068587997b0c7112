// Threads that share rounds of tasks.
#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

namespace earthquake {

// A round waits for its tasks, never for a thread: whoever has a core takes over the tasks of those who have none.
class Team {
 public:
  explicit Team(int size);
  ~Team();

  // Calls task(0) to task(size - 1), each once, and returns when all are done.
  void run(const std::function<void(int)>& task);

 private:
  struct alignas(64) Claim {
    std::atomic<unsigned> round{0};
  };

  void serve(int member);
  void take_tasks(int member, unsigned round);
  void stop();

  std::vector<Claim> claims_;
  const std::function<void(int)>* task_ = nullptr;
  alignas(64) std::atomic<unsigned> round_{0};
  std::atomic<bool> stopping_{false};
  alignas(64) std::atomic<unsigned> unfinished_{0};
  std::vector<std::thread> helpers_;
};

}  // namespace earthquake
