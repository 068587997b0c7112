#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "auto/server/page_finder.hpp"
#include "live/glance.hpp"

namespace wattune {

// Finds and reads the pages of one job's servers, from a thread of its own, so that a slow page holds nothing up.
class PagePoller {
 public:
  struct Answer {
    PageNews news;
    std::vector<FoundPage> pages;  // empty while none has been found
  };

  // With `tries_any_named`, the named pages are read where the job has none of its own.
  PagePoller(std::vector<Address> named, bool tries_any_named);
  PagePoller(const PagePoller&) = delete;
  PagePoller& operator=(const PagePoller&) = delete;
  ~PagePoller();

  // Gives what has come since the last call. With `is_wanted`, it asks again if the server has had its peace.
  std::optional<Answer> exchange(const GpuProcesses& processes, bool is_wanted);

 private:
  void run();
  Answer read(const GpuProcesses& processes);
  void find_pages(const GpuProcesses& processes);

  const std::vector<Address> named_;
  const bool tries_any_named_;

  // Only the thread uses these.
  std::vector<FoundPage> pages_;
  GpuProcesses searched_;
  double next_search_s_ = 0, usual_answer_s_ = 0, troubled_since_s_ = 0;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::optional<GpuProcesses> question_;
  std::optional<Answer> answer_;
  double next_question_s_ = 0;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace wattune
