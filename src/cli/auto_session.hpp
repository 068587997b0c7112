// The part of `auto` that talks: to the terminal, the store and Prometheus.
#pragma once

#include "auto/budget_file.hpp"
#include "auto/watcher.hpp"
#include "cli/attended_run.hpp"
#include "report/job_total.hpp"

namespace wattune {

class AutoSession {
 public:
  struct Options {
    std::optional<Address> listen;
    std::optional<double> budget_w;
    std::optional<BudgetFile> budget_file;
    bool is_quiet = false, is_json = false;
  };

  AutoSession(WatchOptions watch, const Selection& selection, const OwnTrouble& trouble, const Options& options);
  AutoSession(const AutoSession&) = delete;
  AutoSession& operator=(const AutoSession&) = delete;
  ~AutoSession();

  // Each runs to the end, and gives the exit status.
  int run_command(const Words& command, const std::string& workload);
  int follow_process(const ProcessId& process, const std::string& workload);
  // With `as_one_job`, whatever runs on the GPUs is one job that never ends.
  int serve_gpus(bool as_one_job, const std::string& workload);

  std::optional<BudgetView> budget() const { return watcher_.budget(); }
  // Of the latest jobs.
  const std::deque<WatchRecord>& records() const { return records_; }
  // The last job's record, with the energy and the saving of all the jobs, and the worst slowdown. There has been one.
  WatchRecord all_jobs() const;

 private:
  void pass_goal_on(ProcessPlan& plan) const;
  std::set<std::string> free_uuids(bool must_be_idle) const;
  void wait_while(const std::function<bool()>& goes_on);
  void attend();
  void keep_budget(const std::optional<Job>& job, bool serves_every_job);
  void say_status();
  void say_new_evidence();
  void finish();
  void say_what_waits();
  void conclude(const std::vector<WatchView>& ended);
  void recall(WatchedJob& job, const std::string& workload);
  void store(const WatchView& view);

  Selection selection_;
  const OwnTrouble& trouble_;
  Options options_;
  std::unique_ptr<Store> store_;

  std::mutex mutex_;
  std::vector<std::string> messages_;
  const PrintedProgress* shares_stream_with_ = nullptr;

  bool remembers_ = false;  // what the job teaches is kept for its next run
  Watcher watcher_;
  std::optional<PageServer> page_server_;
  double start_s_, next_status_s_, next_store_s_, next_evidence_s_ = 0, next_budget_s_ = 0;
  // By the job and the GPU.
  std::map<std::string, std::string> said_evidence_, seen_evidence_;
  std::deque<WatchRecord> records_;
  JobTotal total_;
  std::optional<Estimate> worst_slowdown_;
};

}  // namespace wattune
