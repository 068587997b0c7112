#include "auto/server/server_watch.hpp"

#include "base/log.hpp"
#include "base/units.hpp"

namespace wattune {
namespace {

// A server that works for this long without a page is tuned as a job meanwhile.
constexpr double kWaitForPageS = 30;
// A reason for staying at the default is given once it has lasted, and is not repeated soon.
constexpr double kLastingReasonS = 5, kRepeatReasonAfterS = 900;
constexpr std::size_t kMostReasons = 64;

}  // namespace

// Targets that come with named pages are meant for those pages alone.
ServerGoal ServerWatch::goal_for(bool is_named) const {
  const bool are_for_any_page = options_.has_own_targets || options_.metrics.empty() || !options_.is_one_of_many;
  const bool has_targets = !options_.targets.empty() && (is_named || are_for_any_page);
  if (!has_targets) return {{}, options_.goal.max_slowdown};
  return {options_.targets, options_.has_own_limit ? options_.goal.max_slowdown : std::nullopt};
}

void ServerWatch::recognise(const JobWatch& watch) {
  if (program_ == nullptr) std::tie(program_, program_pid_) = server_among(processes_);
  // Among other jobs, a page whose owner cannot be seen is tried only for those that could be its server.
  const bool is_unseen = watch.machine().job_gpus().processes().empty();
  const bool tries_any_named = !options_.metrics.empty() &&
                               (!options_.is_one_of_many || options_.has_one_gpu || is_unseen || program_ != nullptr);
  if (!poller_ && (program_ != nullptr || tries_any_named || !own_pages(processes_, options_.metrics).empty()))
    poller_.emplace(options_.metrics, tries_any_named);
}

void ServerWatch::attend(double now_s, JobWatch& watch, JobWatch::News& news) {
  const JobMachine& machine = watch.machine();
  if (machine.has_given_up() || watch.is_only_measured() || machine.signals().empty() ||
      options_.goal.objective != Objective::energy)
    return;
  if (GpuProcesses now = machine.job_gpus().processes_by_gpu(); now != processes_) {
    processes_ = std::move(now);
    recognise(watch);
  }
  // Without its page, nothing could show that a target is kept.
  const bool is_meant =
      !options_.is_one_of_many || options_.has_own_targets || (program_ != nullptr && options_.metrics.empty());
  if (!watch.is_server() && is_meant && !options_.targets.empty()) watch.judge_as_server(goal_for(true));

  const ServerAccount* account = watch.tuner() != nullptr ? watch.tuner()->server() : nullptr;
  if (account != nullptr) say_why_at_default(now_s, *watch.tuner());
  if (!poller_) return;
  const bool is_working = watch.rested_s() < 2 * kTickS;
  if (auto answer = poller_->exchange(processes_, account != nullptr ? account->wants_page() : is_working))
    take(std::move(*answer), watch);
  if (watch.is_server()) news.page = std::exchange(waiting_page_, std::nullopt);
  waited_s_ += is_working ? kTickS : 0;
  news.may_become_server = !watch.is_server() && !has_refused_ && waited_s_ < kWaitForPageS;
}

void ServerWatch::take(PagePoller::Answer answer, JobWatch& watch) {
  const bool is_named = std::ranges::any_of(answer.pages, &FoundPage::was_named);
  std::vector<std::string> urls;
  for (const FoundPage& page : answer.pages) urls.push_back(page.address.url());
  if (answer.news.reading && !std::exchange(has_page_, true)) {
    note("Reading the metrics of {} at {}.", answer.news.reading->server, join(urls, " and "));
    if (!is_named && !options_.metrics.empty() && !options_.is_one_of_many)
      warn("the page that --metrics names is not this server's, so its own is read instead");
    const std::string_view option = program_ != nullptr ? program_->option_to_quieten_log : "";
    if (!option.empty() && !option_in(command_of(program_pid_), {option.substr(0, option.find(' '))}))
      note("{} logs each of these requests, unless it is started with `{}`.", program_->name, option);
  }
  if (!has_page_ && !urls.empty() && !std::exchange(has_refused_, true)) {
    const std::string remedy = program_ != nullptr ? program_->how_to_show_page : "";
    note("The metrics at {} cannot be read: {}.{}", join(urls, " and "), answer.news.trouble,
         remedy.empty() ? "" : fmt::format(" To have {} judged by its latencies, {}.", program_->name, remedy));
  }
  if (!watch.is_server() && (has_page_ || (is_named && !goal_for(true).targets.empty())))
    watch.judge_as_server(goal_for(is_named));
  waiting_page_ = std::move(answer.news);
}

void ServerWatch::say_why_at_default(double now_s, const LiveTuner& tuner) {
  const auto say = [&](const std::string& text) {
    if (said_at_s_.size() >= kMostReasons) said_at_s_.clear();
    const auto [said, is_new] = said_at_s_.try_emplace(text, now_s);
    if (is_new || now_s > said->second + kRepeatReasonAfterS) note("{}", text), said->second = now_s;
  };
  // It is worked out once for each window.
  if (tuner.lanes().empty() || tuner.lanes().front().last_window().end_s == window_end_s_) return;
  window_end_s_ = tuner.lanes().front().last_window().end_s;
  if (const std::string why = why_at_default(tuner); why != why_at_default_)
    why_at_default_ = why, at_default_since_s_ = now_s;
  if (!why_at_default_.empty() && now_s >= at_default_since_s_ + kLastingReasonS)
    say(fmt::format("The GPU stays at its default for now: {}.", why_at_default_));
  for (const Engine* engine : tuner.server()->engines()) {
    for (const LatencyBudget& budget : engine->budgets()) {
      if (budget.stricter_s() && said_edges_.insert(budget.target().text).second)
        note("{} is kept as {}, the nearest histogram edge below it.", budget.target().text,
             duration_text(budget.stricter_s()));
    }
  }
}

}  // namespace wattune
