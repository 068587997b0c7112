#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/best.hpp"
#include "base/document.hpp"
#include "base/watch_record.hpp"
#include "store/database.hpp"

namespace wattune {

// A tuning or a benchmark that can be resumed. The store does not interpret its `state`.
struct Study {
  std::int64_t id = 0;
  std::string state;
};

// An empty field matches everything.
struct StoreFilter {
  std::string device;
  std::string workload;

  bool matches(const std::string& its_device, const std::string& its_workload) const {
    return (device.empty() || device == its_device) && (workload.empty() || workload == its_workload);
  }
};

struct WorkloadSummary {
  std::string device;
  std::string workload;
  std::int64_t measurements = 0;
  std::int64_t failures = 0;
  std::string last_taken_at;
};

struct ImportCount {
  std::size_t added = 0;
  std::size_t already_there = 0;
};

// The user's results. Every change is committed before its call returns.
class Store {
 public:
  explicit Store(std::string path = store_path());
  // For a store that may be another machine's. Nothing in it is ever changed.
  static std::unique_ptr<const Store> to_read(const std::string& path);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  const std::string& path() const { return path_; }

  void add(const Measurement& measurement, const Study* study = nullptr, const std::string& role = "");
  // Stores a run that a cluster task may deliver more than once.
  void add_unless_there(const Measurement& measurement, const Study& study, const std::string& role);
  // In the order stored, and in constant memory.
  void for_each(const StoreFilter& filter, const MeasurementSink& visit) const;
  // Up to `most` runs that succeeded, the newest first. Only those that are `wanted` are parsed.
  using RunFilter =
      std::function<bool(const std::string& device, const std::string& workload, const std::string& role)>;
  void for_newest_ok(std::size_t most, const RunFilter& wanted, const MeasurementSink& visit) const;
  std::vector<WorkloadSummary> summaries() const;

  // Adds what `read` produces and the store lacks. What `work` does to the store happens wholly or not at all.
  ImportCount import(const std::function<void(const MeasurementSink&)>& read);
  void atomically(const std::function<void()>& work);

  Study begin_study(const std::string& key, const std::string& state);
  // The latest with this key if `resume` is set and there is one. A new one gets a random word as its state.
  Study open_study(const std::string& key, bool resume);
  std::optional<Study> latest_study(const std::string& key) const;
  // In the order stored: the runs whose role starts with the prefix.
  using RoleSink = std::function<void(const std::string& role, Measurement)>;
  void for_each_in(const Study& study, const RoleSink& visit, const std::string& role_prefix = "") const;
  // As `for_each`, with each run's place: "STUDY/ROLE", or nothing outside a study.
  void for_each_placed(const StoreFilter& filter, const RoleSink& visit) const;

  // Replaces the one for the same job and visible GPUs, unless that is newer.
  void save_best(const Best& best);
  // The stored best settings of one job, or of all jobs.
  std::vector<Best> bests(const std::optional<JobKey>& job = std::nullopt) const;
  void forget(const Best& best);

  void save(const Document& document);
  // The stored documents of one kind, or of all kinds.
  std::vector<Document> documents(const std::string& kind = "") const;
  // The jobs that were tuned while they ran, in the order stored and without their timelines, which are most of them.
  void for_each_job(const std::function<void(WatchRecord)>& visit) const;
  std::vector<TimelinePoint> timeline_of(const std::string& id) const;

 private:
  Store(std::string path, std::unique_ptr<SQLite::Database> database);

  std::string path_;
  std::unique_ptr<SQLite::Database> database_;
};

}  // namespace wattune
