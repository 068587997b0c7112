#include "cli/auto_session.hpp"

#include <unistd.h>

#include <csignal>

#include "auto/metrics_export.hpp"
#include "base/log.hpp"
#include "base/units.hpp"
#include "device/knob_errors.hpp"
#include "live/record/lesson_store.hpp"
#include "live/record/watch_report.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "os/process_owner.hpp"

namespace wattune {
namespace {

// Status lines come ever more rarely, so that a week's log gains only one an hour.
constexpr double kFirstStatusS = 30, kLongestStatusIntervalS = 3600;
// A run that is killed outright loses no more than this of its record.
constexpr double kStoreEveryS = 300;
constexpr double kAttendEveryS = 0.25, kEvidenceEveryS = 10, kReadBudgetEveryS = 0.5;
constexpr std::size_t kMostRecordsKept = 100, kMostWaitingMessages = 1000;

}  // namespace

AutoSession::AutoSession(WatchOptions watch, const Selection& selection, const OwnTrouble& trouble,
                         const Options& options)
    : selection_(selection),
      trouble_(trouble),
      options_(options),
      store_(trouble.open_store()),
      watcher_(std::move(watch), selection),
      start_s_(monotonic_s()),
      next_status_s_(start_s_ + kFirstStatusS),
      next_store_s_(start_s_ + kStoreEveryS) {
  catch_interrupts();
  if (const auto& address = options.listen) {
    trouble.tolerate("Nothing is served to Prometheus.", [&] {
      page_server_.emplace(*address, kPrometheusContentType, [this] { return prometheus_page(watcher_); });
    });
  }
  // A terminal that has stopped reading must not hold up the thread that tunes.
  set_message_sink([this](bool is_warning, const std::string& text) {
    const std::lock_guard lock(mutex_);
    if (messages_.size() < kMostWaitingMessages) messages_.push_back((is_warning ? "warning: " : "") + text);
  });
}

AutoSession::~AutoSession() {
  shares_stream_with_ = nullptr;
  set_message_sink({});
  say_what_waits();
}

std::set<std::string> AutoSession::free_uuids(bool must_be_idle) const {
  std::set<std::string> uuids;
  for (const Gpu& gpu : selection_.gpus) {
    const auto processes = gpu.device->processes().value_or(std::vector<GpuProcess>{});
    const bool is_idle = !gpu.device->state().is_working() && std::ranges::all_of(processes, &GpuProcess::graphics);
    if (must_be_idle ? is_idle : selection_.was_named() || selection_.gpus.size() == 1) uuids.insert(gpu.uuid);
  }
  return uuids;
}

// If the machine's service comes to tune the job in our place, it keeps to these.
void AutoSession::pass_goal_on(ProcessPlan& plan) const {
  const WatchOptions& options = watcher_.options();
  std::vector<std::string> targets;
  for (const LatencyTarget& target : options.targets) targets.push_back(target.text);
  if (!targets.empty()) plan.variables[kLatencyVariable] = join(targets, ",");
  if (options.has_own_limit || (targets.empty() && !environment(kSlowdownVariable) && !environment(kLatencyVariable)))
    plan.variables[kSlowdownVariable] = limit_text(options.goal.max_slowdown);
}

void AutoSession::keep_budget(const std::optional<Job>& job, bool serves_every_job) {
  if (options_.budget_w) watcher_.keep_budget(*options_.budget_w, job, serves_every_job);
}

int AutoSession::run_command(const Words& command, const std::string& workload) {
  pass_on_other_signals();
  ProcessPlan plan{.words = command,
                   .variables = selection_.variables,
                   .marker = random_token(),
                   .job_handles_signals = true,
                   .leaves_files_alone = true};
  if (options_.is_json) plan.streams.out = STDERR_FILENO;
  // Python would hold its lines back for minutes, and they would then say nothing about its pace.
  if (isatty(plan.streams.out) == 0 && !environment("PYTHONUNBUFFERED")) plan.variables["PYTHONUNBUFFERED"] = "1";
  Subject subject{{plan.marker, {}}, workload, free_uuids(true)};
  subject.owner = owner_of(getpid());
  for (const Gpu& gpu : selection_.gpus) {
    if (selection_.was_named() && !gpu.device->state().is_working()) subject.named_uuids.insert(gpu.uuid);
  }
  pass_goal_on(plan);
  keep_budget(std::nullopt, false);
  WhyUntuned why_not;
  try {
    watcher_.prepare_for_command();
  } catch (const Error& error) {
    if (trouble_.is_strict() && dynamic_cast<const ServiceTunes*>(&error) == nullptr) throw;
    why_not = why_untuned_after(error);
  }
  WatchedJob& job = watcher_.add(std::move(subject), Around::rest);
  if (why_not.kind != Hindrance::none) job.watch().machine().give_up(why_not);
  job.output().follow_process(getpid());
  plan.variables[kStepsVariable] = job.open_inbox();
  recall(job, workload);
  say_what_waits();
  PrintedProgress& printed = job.output().printed();
  shares_stream_with_ = &printed;
  plan.on_output = [&](int stream, std::string_view bytes) { printed.add(stream, bytes, monotonic_s()); };
  plan.on_start = [&](pid_t pid) {
    job.set_job({plan.marker, identify_process(pid).value_or(ProcessId{})});
    watcher_.start();
  };
  plan.should_stop = [&] {
    // A container or a scheduler follows SIGTERM with SIGKILL for everything, perhaps before the job has ended.
    if (interrupt_signal() == SIGTERM) watcher_.stop_tuning();
    attend();
    return false;
  };
  const int status = run_process(plan).exit_status();
  if (std::exchange(shares_stream_with_, nullptr)->is_mid_line()) write_log_line("", "");
  finish();
  return status;
}

int AutoSession::follow_process(const ProcessId& process, const std::string& workload) {
  Subject subject{{"", process}, workload, free_uuids(false)};
  subject.owner = owner_of(process.pid);
  keep_budget(subject.job, false);
  WatchedJob& job = watcher_.add(std::move(subject), Around::more_work);
  job.output().follow_process(process.pid);
  recall(job, workload);
  wait_while([&] { return is_running(process); });
  return 0;
}

int AutoSession::serve_gpus(bool as_one_job, const std::string& workload) {
  keep_budget(std::nullopt, true);
  as_one_job ? void(watcher_.add({{}, workload, free_uuids(false), true}, Around::more_work))
             : watcher_.serve_every_job();
  wait_while([] { return true; });
  return 0;
}

void AutoSession::recall(WatchedJob& job, const std::string& workload) {
  remembers_ = store_ != nullptr;
  if (remembers_) job.watch().recall(stored_lessons(*store_, workload));
}

void AutoSession::wait_while(const std::function<bool()>& goes_on) {
  watcher_.start();
  std::optional<std::string> failure;
  while (interrupt_signal() == 0 && !failure && goes_on()) {
    if (wait_readable(signal_descriptor(), kAttendEveryS)) drain_signal_descriptor();
    attend();
    for (const WatchView& view : trouble_.is_strict() ? watcher_.views() : std::vector<WatchView>{}) {
      // One job's trouble is no reason to end the service, but a lack of permission is every job's.
      const bool is_fatal = !watcher_.options().is_one_of_many || view.hindrance == Hindrance::no_permission;
      if (view.has_given_up && is_fatal) failure = view.record.why_untuned;
    }
  }
  finish();
  if (failure) throw device_error("{}", *failure);
}

void AutoSession::attend() {
  for (const WatchView& view : watcher_.take_timelines()) store(view);
  conclude(watcher_.take_ended());
  const double now_s = monotonic_s();
  if (now_s >= next_status_s_ && !options_.is_quiet) {
    next_status_s_ = now_s + std::min(now_s - start_s_, kLongestStatusIntervalS);
    say_status();
  }
  if (options_.budget_file && now_s >= next_budget_s_) {
    next_budget_s_ = now_s + kReadBudgetEveryS;
    if (const auto watts = options_.budget_file->read_again()) watcher_.set_budget(*watts);
  }
  if (now_s >= start_s_ + kFirstStatusS && !options_.is_quiet) say_new_evidence();
  if (now_s >= next_store_s_) {
    next_store_s_ = now_s + kStoreEveryS;
    watcher_.ask_for_timelines();
  }
  say_what_waits();
}

void AutoSession::say_status() {
  for (const WatchView& view : watcher_.views()) {
    const std::string whose = watcher_.options().is_one_of_many ? name_among_jobs(view.record) + ": " : "";
    note("{}{}", whose, watch_status(view.record, view.phase, view.core_mhz));
  }
  const auto budget = watcher_.budget();
  if (!budget) return;
  const std::vector<GpuGlance> glances = watcher_.meter().glances();
  double drawn_w = 0;
  std::vector<std::string> shares;
  for (std::size_t gpu = 0; gpu < glances.size(); ++gpu) {
    drawn_w += glances[gpu].power_w.value_or(0);
    shares.push_back(fmt::format("{:.0f} W for GPU {}", budget->shares_w[gpu], selection_.gpus[gpu].index));
  }
  note("{:.0f} W drawn of a budget of {:.0f} W{}; the limits are {}", drawn_w, budget->budget_w,
       budget->why_not_kept.empty() ? "" : ", which is NOT being kept", join(shares, ", "));
}

void AutoSession::finish() {
  conclude(watcher_.finish());
  if (const auto budget = watcher_.budget(); budget && budget->unkept_s > 0)
    warn("the power budget was not kept for {}", duration_text(budget->unkept_s));
}

// Evidence can come and go while a witness is being challenged, so a change is said only once it has lasted.
void AutoSession::say_new_evidence() {
  const double now_s = monotonic_s();
  if (now_s < next_evidence_s_) return;
  next_evidence_s_ = now_s + kEvidenceEveryS;
  std::map<std::string, std::string> seen;
  for (const WatchView& view : watcher_.views()) {
    if (view.phase != WatchPhase::tuning && view.phase != WatchPhase::baseline) continue;
    std::map<std::string, std::vector<std::string>> indices;  // by their evidence
    for (std::size_t gpu = 0; gpu < view.evidence.size(); ++gpu) {
      const std::string key = view.record.id + view.gpus[gpu].uuid;
      const std::string& text = seen[key] = evidence_text(view.evidence[gpu].source, view.evidence[gpu].detail);
      const auto said = said_evidence_.find(key);
      if (said != said_evidence_.end() && (said->second == text || seen_evidence_[key] != text)) continue;
      said_evidence_[key] = text;
      indices[text].push_back(std::to_string(view.gpus[gpu].index));
    }
    for (const auto& [text, gpus] : indices) note("GPU {} is judged by {}.", join(gpus, ", "), text);
  }
  std::erase_if(said_evidence_, [&](const auto& entry) { return !seen.contains(entry.first); });
  seen_evidence_ = std::move(seen);
}

void AutoSession::say_what_waits() {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> messages = std::exchange(messages_, {});
  lock.unlock();
  if (!messages.empty() && shares_stream_with_ != nullptr && shares_stream_with_->is_mid_line()) write_log_line("", "");
  for (const std::string& message : messages) write_log_line("wattune: ", message);
}

void AutoSession::conclude(const std::vector<WatchView>& ended) {
  for (const WatchView& view : ended) {
    store(view);
    say_what_waits();
    if (!options_.is_json)
      write_log_line(
          "", fmt::format("Job         {}\n{}", excerpt(view.record.workload), trim(watch_summary(view.record))));
    total_.add(view.record, 1);
    if (const auto& own = view.record.slowdown; own && (!worst_slowdown_ || own->value > worst_slowdown_->value))
      worst_slowdown_ = own;
    records_.push_back(view.record);
    if (records_.size() > kMostRecordsKept) records_.pop_front();
  }
}

WatchRecord AutoSession::all_jobs() const {
  WatchRecord all = records_.back();
  all.energy_j = total_.energy_j;
  all.saved_j = total_.saved_j;
  all.slowdown = worst_slowdown_;
  return all;
}

void AutoSession::store(const WatchView& view) {
  try {
    if (store_ && view.record.energy_j) store_->save(watch_document(view.record));
    if (remembers_) store_lessons(*store_, view.record.workload, view.lessons);
  } catch (const Error& error) {
    warn("the result was not stored: {}", error.what());
  }
}

}  // namespace wattune
