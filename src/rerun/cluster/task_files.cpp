#include "rerun/cluster/task_files.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "os/files.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"

namespace wattune {
namespace {

// Slurm signals a job's processes one by one, so the command may die before we hear of it.
constexpr double kWaitForOwnSignalS = 0.3;

}  // namespace

void read_result_lines(const std::string& path, std::size_t& offset, const std::function<void(const Json&)>& visit) {
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(offset));
  // NFS may show zeros where another machine's write has not yet arrived.
  for (std::string line; std::getline(file, line) && !file.eof() && line.find('\0') == std::string::npos;
       offset += line.size() + 1) {
    visit(parse_json(line));
  }
}

std::optional<Task> Task::current() {
  const auto folder = environment(kTaskVariable);
  if (!folder) return std::nullopt;
  const auto local_index = environment(kTaskIndexVariable);
  const std::size_t index = std::stoul(local_index.value_or(environment("SLURM_ARRAY_TASK_ID").value_or("0")));
  // The workload may be Wattune too.
  for (const char* variable : {kTaskVariable, kTaskIndexVariable}) unsetenv(variable);
  if (local_index) prctl(PR_SET_PDEATHSIG, SIGTERM);
  return Task({*folder, index}, !local_index);
}

Task::Task(const TaskFiles& files, bool under_slurm) : under_slurm_(under_slurm) {
  const auto text = read_small_file(files.input());
  if (!text)
    throw work_failed("cannot read {}: {}; --task-dir must name a folder that the nodes share", files.input(),
                      last_error());
  input_ = parse_json(*text);
  std::size_t whole_bytes = 0;
  read_result_lines(files.results(), whole_bytes, [&](const Json& line) { earlier_.push_back(line); });
  results_ = Descriptor(open(files.results().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!results_ || ftruncate(results_.get(), static_cast<off_t>(whole_bytes)) != 0)
    throw work_failed("cannot write {}: {}", files.results(), last_error());
}

void Task::write(const Json& line) const {
  if (!write_all(results_.get(), json_text(line) + "\n") || fdatasync(results_.get()) != 0)
    throw work_failed("cannot write a result: {}", last_error());
}

void Task::write_run(const std::string& role, const Measurement& run, Json line) const {
  if (!run.ok()) {
    sleep_for_s(kWaitForOwnSignalS);
    throw_if_interrupted();
  }
  line.update({{"role", role}, {"run", run}});
  write(line);
}

int Task::carry_out(const std::string& key, const std::function<void()>& work) const {
  catch_interrupts();
  try {
    if (input_.at("key") != key) throw bad_input("the study's files have changed since the task was submitted");
    work();
  } catch (const Error& error) {
    write({{"error", error.what()}, {"fault", error.fault()}});
    throw;
  }
  write({{"done", true}});
  return 0;
}

}  // namespace wattune
