#include "auto/server/page_poller.hpp"

#include <unistd.h>

#include "live/server/metrics_page.hpp"
#include "live/server/server_account.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr double kPageTimeoutS = 1;
// Writing its page can stall a server's streams, so it is given no more than this share of its time for that.
constexpr double kLargestShareOfServer = 0.05;
// The longer a page has been failing, the less often it is tried.
constexpr double kRetryShare = 0.1, kLongestRetryS = 30;
constexpr double kSearchEveryS = 5;

bool began_after_us(const FoundPage& page) {
  const auto server = page.socket ? identify_process(page.socket->pid) : std::nullopt;
  return server && server->started >= identify_process(getpid()).value().started;
}

ServerReading read_page(const FoundPage& page) {
  enter_network_of(page.socket ? page.socket->pid : getpid());
  if (page.socket && !page.socket->is_still_open()) throw work_failed("the server has closed its port");
  // The user's own token goes only where the user has sent it.
  const std::string token = (page.was_named ? environment("WATTUNE_METRICS_TOKEN") : std::nullopt).value_or(page.token);
  return read_metrics_page(http_get({page.address, kPageTimeoutS, kLargestMetricsPage, token, !page.was_named}));
}

}  // namespace

PagePoller::PagePoller(std::vector<Address> named, bool tries_any_named)
    : named_(std::move(named)), tries_any_named_(tries_any_named), thread_([this] { run(); }) {}

PagePoller::~PagePoller() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_all();
  thread_.join();
}

std::optional<PagePoller::Answer> PagePoller::exchange(const GpuProcesses& processes, bool is_wanted) {
  const std::lock_guard lock(mutex_);
  if (is_wanted && monotonic_s() >= next_question_s_ - kTickS / 2) {
    question_ = processes;
    next_question_s_ = INFINITY;
    wake_.notify_all();
  }
  return std::exchange(answer_, std::nullopt);
}

void PagePoller::run() {
  for (std::unique_lock lock(mutex_);;) {
    wake_.wait(lock, [&] { return is_stopping_ || question_; });
    if (is_stopping_) return;
    const GpuProcesses processes = std::exchange(question_, std::nullopt).value();
    lock.unlock();
    const double asked_s = monotonic_s();
    Answer answer = read(processes);
    if (answer.news.reading || troubled_since_s_ == 0) troubled_since_s_ = answer.news.reading ? 0 : asked_s;
    const double retry_s =
        answer.news.reading ? 0 : std::clamp(kRetryShare * (asked_s - troubled_since_s_), 1.0, kLongestRetryS);
    lock.lock();
    answer_ = std::move(answer);
    next_question_s_ =
        asked_s + std::max({ServerAccount::kReadEveryS, usual_answer_s_ / kLargestShareOfServer, retry_s});
  }
}

void PagePoller::find_pages(const GpuProcesses& processes) {
  const auto is_gone = [](const FoundPage& page) { return page.socket && !page.socket->is_still_open(); };
  std::size_t owned = 0;
  for (const FoundPage& page : pages_) owned += page.own_gpus.size();
  const bool may_lack_one = pages_.empty() || (owned < processes.size() && monotonic_s() >= next_search_s_);
  if (processes == searched_ && !may_lack_one && std::ranges::none_of(pages_, is_gone)) return;
  searched_ = processes;
  next_search_s_ = monotonic_s() + kSearchEveryS;
  pages_ = own_pages(processes, named_);
  if (!pages_.empty() || !tries_any_named_) return;
  for (const Address& address : named_) pages_.push_back({address, true});
}

PagePoller::Answer PagePoller::read(const GpuProcesses& processes) try {
  find_pages(processes);
  if (pages_.empty()) return {{.trouble = "no page has been found"}};
  const double asked_s = monotonic_s();
  PageNews news{ServerReading{}, "", {}, std::ranges::all_of(pages_, began_after_us)};
  for (const FoundPage& page : pages_) {
    ServerReading one = read_page(page);
    for (auto& [labels, engine] : one.engines)
      news.reading->engines[pages_.size() == 1 ? labels : fmt::format("port={} {}", page.address.port, labels)] =
          std::move(engine);
    news.reading->server = one.server;
    news.reading->counts_requests_twice = news.reading->counts_requests_twice || one.counts_requests_twice;
    news.own_gpus.insert(news.own_gpus.end(), page.own_gpus.begin(), page.own_gpus.end());
  }
  // One slow answer is more likely the host's doing than the page's.
  const double took_s = monotonic_s() - asked_s;
  usual_answer_s_ = std::lerp(usual_answer_s_, took_s, took_s < usual_answer_s_ ? 0.5 : 0.1);
  return {std::move(news), pages_};
} catch (const std::exception& error) {
  return {{.trouble = error.what()}, pages_};
}

}  // namespace wattune
