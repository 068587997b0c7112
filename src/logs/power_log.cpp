#include "logs/power_log.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "logs/log_rows.hpp"
#include "logs/turn_taking.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostLoggedGpus = 1024;

class LogSorter {
 public:
  LogSorter(const std::string& file, const LogOptions& options, const LogSink& sink)
      : file_(file),
        options_(options),
        sink_(sink),
        turns_(options.gpus, [this](std::size_t gpu, const auto& sample) { add_unnamed(gpu, sample); }) {}

  void add(const LogRow& row) {
    if (!row.t_s && !options_.interval_s)
      throw bad_input("{} has no timestamps; give the time between samples with --interval", file_);
    if (!rows_are_named_) rows_are_named_ = !row.gpu_id.empty();
    if (*rows_are_named_ == row.gpu_id.empty())
      throw bad_input("{} names the GPU in only some rows; fill in the empty cells of that column", file_);
    if (!row.gpu_id.empty()) return pass_on(position_of(row), {row.t_s, row.power_w});
    if (unnamed_rows_++ == 0) unnamed_model_ = row.gpu_name;
    if (row.gpu_name != unnamed_model_) unnamed_model_.clear();
    naming_the_file([&] { turns_.add({row.t_s, row.power_w}); });
  }

  std::vector<LoggedGpu> finish() {
    naming_the_file([&] { turns_.finish(); });
    if (unnamed_rows_ > 0 && gpus_.size() > 1 && options_.gpus == 0) {
      warn("{} has no index column; the rhythm of its rows shows {} GPUs, so it is split", file_, gpus_.size());
    }
    if (!any_power_) throw bad_input("{} has no sample with a power", file_);
    return std::move(gpus_);
  }

 private:
  template <class Work>
  void naming_the_file(Work work) const {
    try {
      work();
    } catch (const Error& error) {
      throw Error(error.fault(), fmt::format("{}: {}", file_, error.what()));
    }
  }

  std::size_t position_of(const LogRow& row) {
    const auto found = std::ranges::find(gpus_, row.gpu_id, &LoggedGpu::id);
    if (found != gpus_.end()) return found - gpus_.begin();
    if (gpus_.size() == kMostLoggedGpus)
      throw bad_input("{} names more than the limit of {} GPUs", file_, kMostLoggedGpus);
    gpus_.push_back({std::string(row.gpu_id), std::string(row.gpu_name)});
    rows_.push_back(0);
    return gpus_.size() - 1;
  }

  void add_unnamed(std::size_t gpu, const TurnTaking::Sample& sample) {
    while (gpus_.size() <= gpu) position_of({std::to_string(gpus_.size()), unnamed_model_});
    pass_on(gpu, sample);
  }

  void pass_on(std::size_t gpu, const TurnTaking::Sample& sample) {
    const double row = rows_[gpu]++;
    if (!sample.power_w) return;
    any_power_ = true;
    sink_(gpu, sample.t_s ? *sample.t_s : row * options_.interval_s.value(), *sample.power_w);
  }

  const std::string& file_;
  const LogOptions& options_;
  const LogSink& sink_;
  TurnTaking turns_;
  std::vector<LoggedGpu> gpus_;
  std::vector<double> rows_;
  std::optional<bool> rows_are_named_;
  std::size_t unnamed_rows_ = 0;
  std::string unnamed_model_;
  bool any_power_ = false;
};

}  // namespace

std::vector<LoggedGpu> read_power_log(TextInput& input, const LogOptions& options, const LogSink& sink) {
  if (options.gpus > kMostLoggedGpus) throw bad_input("the limit is {} GPUs", kMostLoggedGpus);
  LogSorter sorter(input.name(), options, sink);
  const LogRowSink add = [&](const LogRow& row) { sorter.add(row); };
  std::optional<std::size_t> damaged = read_monitor_rows(input, add);
  if (!damaged) damaged = read_query_rows(input, options.columns, add);
  if (!damaged) {
    throw bad_input("{} has no header of nvidia-smi or dcgmi. For a log made with noheader, name its --columns",
                    input.name());
  }
  if (*damaged > 0) warn("{}: passed over {}", input.name(), counted(*damaged, "cut-off or damaged row"));
  return sorter.finish();
}

}  // namespace wattune
