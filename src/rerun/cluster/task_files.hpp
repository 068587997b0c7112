// How a submitter and its tasks talk: through files, which unlike SQLite are safe on a network file system.
// Each task has an input, and a file of its own to which it adds one line of JSON for each result.
#pragma once

#include <functional>

#include "base/json.hpp"
#include "os/descriptor.hpp"

namespace wattune {

// The folder of a task's files, and which task it is.
inline constexpr const char* kTaskVariable = "WATTUNE_TASK";
inline constexpr const char* kTaskIndexVariable = "WATTUNE_TASK_INDEX";

struct TaskFiles {
  std::string folder;
  std::size_t index = 0;

  std::string input() const { return fmt::format("{}/{}.json", folder, index); }
  std::string results() const { return fmt::format("{}/{}.jsonl", folder, index); }
  std::string log() const { return fmt::format("{}/{}.log", folder, index); }
};

// Reads the whole lines from `offset` on, and moves it past them.
void read_result_lines(const std::string& path, std::size_t& offset, const std::function<void(const Json&)>& visit);

// This process as a task. One that Slurm has requeued finds what it had written before.
class Task {
 public:
  // Nothing unless a submitter started this process.
  static std::optional<Task> current();

  const Json& input() const { return input_; }
  const std::vector<Json>& earlier_lines() const { return earlier_; }
  bool is_under_slurm() const { return under_slurm_; }

  void write(const Json& line) const;
  // Leaves out a run that was ended because the task is being ended.
  void write_run(const std::string& role, const Measurement& run, Json line = {}) const;

  // Does the work and says how it ended. Returns the exit status.
  int carry_out(const std::string& key, const std::function<void()>& work) const;

 private:
  Task(const TaskFiles& files, bool under_slurm);

  Json input_;
  std::vector<Json> earlier_;
  Descriptor results_;
  bool under_slurm_;
};

}  // namespace wattune
