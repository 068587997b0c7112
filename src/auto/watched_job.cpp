#include "auto/watched_job.hpp"

#include "base/log.hpp"

namespace wattune {
namespace {

// A job that has printed no counter after this much work is told what would help.
constexpr double kCounterExpectedByS = 60;
constexpr std::size_t kMostLoops = 1024;

}  // namespace

WatchedJob::WatchedJob(const WatchOptions& options, Meter& meter, Subject subject, Around start,
                       std::unique_ptr<GpuHold> hold)
    : options_(options),
      output_(options.finder),
      watch_(plan_for(options), meter, std::move(subject), start, std::move(hold)),
      server_(options) {
  if (!options.progress_file.empty()) output_.follow_file(options.progress_file);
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
  if (gpus().spans_machines() && !watch_.is_server()) news.freedom = Freedom::safe_step;
  if (watch_.tick(now_s, uses, std::move(news))) say_what_is_missing();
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
  if (gpus().spans_machines()) {
    if (std::exchange(has_said_ranks_, true)) return;
    return note(
        "The job also runs on other machines, so the clock is lowered only as far as is safe without measuring. "
        "A Tuner in the job can save more.");
  }
  const bool is_due = watch_.tuner()->lanes().front().account().work_s() >= kCounterExpectedByS;
  if (!is_due || std::exchange(has_said_counter_, true) || output_.printed().has_found_a_counter()) return;
  if (options_.finder)
    return warn("--progress-regex has matched no rising count in the job's output. Check the pattern, or leave it out");
  note(
      "No counter was found in the job's output. With one, more might be saved: print the step number, or name the "
      "job's log with --progress-file. Lightning's default bar prints nothing to a file; its WattuneCallback needs "
      "none.");
}

}  // namespace wattune
