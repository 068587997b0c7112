#include "auto/watched_job.hpp"

#include "base/log.hpp"
#include "live/record/watch_report.hpp"

namespace wattune {
namespace {

// A job that has printed no counter after this much work is told what would help.
constexpr double kCounterExpectedByS = 60;
constexpr std::size_t kMostLoops = 1024;

}  // namespace

WatchedJob::WatchedJob(WatchOptions options, Meter& meter, Subject subject, Around start, std::unique_ptr<GpuHold> hold)
    : options_(std::move(options)),
      output_(options_.finder),
      watch_(plan_for(options_), meter, std::move(subject), start, std::move(hold)),
      server_(options_) {
  if (!options_.progress_file.empty()) output_.follow_file(options_.progress_file);
}

void WatchedJob::guarded(const std::function<void()>& work) {
  if (options_.is_one_of_many) {
    set_thread_message_sink([this](bool is_warning, const std::string& text) {
      log_for_all_threads(is_warning, fmt::format("{}: {}", name_among_jobs(watch_.view(false).record), text));
    });
  }
  try {
    work();
  } catch (const std::exception& error) {
    watch_.machine().give_up({Hindrance::failure, error.what()});
  }
  if (options_.is_one_of_many) set_thread_message_sink({});
}

WatchPlan WatchedJob::plan_for(const WatchOptions& options) {
  return {.goal = options.goal,
          .hold = options.hold,
          .tariff = options.tariff,
          .counter_names = [this](Source source) { return output_.printed().name_of(source); },
          .trace = options.trace};
}

void WatchedJob::tick(double now_s, const std::vector<GpuUse>& uses) {
  // A script may send its program's output to a file of its own.
  if (gpus().processes() != followed_) {
    followed_ = gpus().processes();
    for (const pid_t pid : followed_) output_.follow_process(pid);
  }
  if (inbox_) take_handed_steps();
  JobWatch::News news{output_.take_marks()};
  server_.attend(now_s, watch_, news);
  is_part_of_more_ = is_part_of_more_ || gpus().spans_machines();
  if (is_part_of_more_ && !watch_.is_server()) news.freedom = Freedom::safe_step;
  if (watch_.tick(now_s, uses, std::move(news))) say_what_is_missing();
  hint_at_daemon();
}

void WatchedJob::hint_at_daemon() {
  if (!gpus().gpus().empty() || hinted_s_ > kCounterExpectedByS || gpus().hint_at_daemon().empty()) return;
  hinted_s_ += kTickS;
  if (hinted_s_ > kCounterExpectedByS) note("The job has used no GPU so far, but {}.", gpus().hint_at_daemon());
}

// Each loop is a counter like any other, since it may use only some of the job's GPUs.
void WatchedJob::take_handed_steps() {
  for (const HandedSteps& handed : inbox_.value().take()) {
    if (loops_.size() >= kMostLoops) loops_.clear();
    // Place 0 is that of the user's own pattern.
    const std::uint64_t place = loops_.try_emplace(handed.loop, loops_.size() + 1).first->second;
    output_.printed().add({place, handed.work, "step()"}, handed.t_s);
    watch_.keep_to(handed.max_slowdown);
  }
}

void WatchedJob::say_what_is_missing() {
  if (server_.is_a_server() || watch_.machine().freedom() == Freedom::none) return;
  if (is_part_of_more_) {
    if (std::exchange(has_said_ranks_, true)) return;
    return note(
        "The job has ranks on other machines or in other processes, so the clock is lowered only as far as is safe "
        "without measuring. "
        "A Tuner in the job can save more.");
  }
  const bool is_due =
      !options_.is_one_of_many && watch_.tuner()->lanes().front().account().work_s() >= kCounterExpectedByS;
  if (!is_due || std::exchange(has_said_counter_, true) || output_.printed().has_found_a_counter()) return;
  if (options_.finder)
    return warn("--progress-regex has matched no rising count in the job's output. Check the pattern, or leave it out");
  note(
      "No counter was found in the job's output. With one, more might be saved: print the step number, or name the "
      "job's log with --progress-file. Lightning's default bar prints nothing to a file; its WattuneCallback needs "
      "none.");
}

}  // namespace wattune
