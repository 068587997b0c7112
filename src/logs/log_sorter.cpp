#include "logs/log_sorter.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostLoggedGpus = 1024;
// A board passes its limit for moments, but not by this factor.
constexpr double kMostOverLoggedLimit = 2;
// A time this near the first, as a share of the span so far, is the log starting again and no step of the clock.
constexpr double kNearStartShare = 0.25, kFewestSamplesBeforeRestart = 3;

template <class Work>
void naming_the_file(const std::string& file, Work work) {
  try {
    work();
  } catch (const Error& error) {
    throw Error(error.fault(), fmt::format("{}: {}", file, error.what()));
  }
}

}  // namespace

LogSorter::LogSorter(const std::string& file, const LogOptions& options, const LogSink& sink)
    : file_(file), options_(options), sink_(sink) {
  if (options.gpus > kMostLoggedGpus) throw bad_input("the limit is {} GPUs", kMostLoggedGpus);
}

void LogSorter::add(const LogRow& row) {
  if (!row.t_s && !options_.interval_s)
    throw bad_input("{} has no timestamps; give the time between samples with --interval", file_);
  if (!rows_are_named_) rows_are_named_ = !row.gpu_id.empty();
  if (*rows_are_named_ == row.gpu_id.empty())
    throw bad_input("{} names the GPU in only some rows; fill in the empty cells of that column", file_);
  const TurnTaking::Sample sample{row.t_s, believed_power(row)};
  if (!row.gpu_id.empty()) return pass_on(stream_of(row.host, row.gpu_id, row.gpu_name), sample);
  if (turns_.empty()) unnamed_model_ = row.gpu_name;
  if (row.gpu_name != unnamed_model_) unnamed_model_.clear();
  auto turns = turns_.find(row.host);
  if (turns == turns_.end()) {
    if (turns_.size() == kMostLoggedGpus)
      throw bad_input("{} names more than the limit of {} GPUs", file_, kMostLoggedGpus);
    const auto deal = [this, host = std::string(row.host), streams = std::vector<Stream*>()](std::size_t gpu,
                                                                                             const auto& one) mutable {
      while (streams.size() <= gpu) streams.push_back(&stream_of(host, std::to_string(streams.size()), unnamed_model_));
      pass_on(*streams[gpu], one);
    };
    turns = turns_.try_emplace(std::string(row.host), options_.gpus, deal).first;
  }
  naming_the_file(file_, [&] { turns->second.add(sample); });
}

std::optional<double> LogSorter::believed_power(const LogRow& row) {
  if (!(row.limit_w > 0) || !(row.power_w > kMostOverLoggedLimit * *row.limit_w)) return row.power_w;
  ++over_limit_;
  worst_over_limit_w_ = std::max(worst_over_limit_w_, {*row.power_w, *row.limit_w});
  return std::nullopt;
}

LogSorter::Stream& LogSorter::stream_of(std::string_view host, std::string_view id, std::string_view name) {
  key_.assign(host).append("\n").append(id);
  const auto found = streams_.find(key_);
  if (found != streams_.end()) return found->second;
  return streams_[key_] = {add_gpu({std::string(host), {std::string(id), std::string(name)}})};
}

std::size_t LogSorter::add_gpu(Found found) {
  if (gpus_.size() == kMostLoggedGpus)
    throw bad_input("{} names more than the limit of {} GPUs", file_, kMostLoggedGpus);
  gpus_.push_back(std::move(found));
  return gpus_.size() - 1;
}

void LogSorter::pass_on(Stream& stream, const TurnTaking::Sample& sample) {
  const double row = stream.rows++;
  if (!sample.power_w) return;
  const double t_s = sample.t_s ? *sample.t_s : row * options_.interval_s.value();
  const double span_s = stream.last_s - stream.first_s;
  if (stream.samples >= kFewestSamplesBeforeRestart && std::abs(t_s - stream.first_s) < kNearStartShare * span_s &&
      options_.gpus != 1) {
    Found next = gpus_[stream.gpu];
    next.gpu.id = fmt::format("{} (part {})", next.gpu.id.substr(0, next.gpu.id.rfind(" (part ")), ++stream.starts);
    stream.gpu = add_gpu(std::move(next));
    stream.samples = 0;
    has_started_again_ = true;
  }
  if (stream.samples++ == 0) stream.first_s = t_s;
  stream.last_s = t_s;
  any_power_ = true;
  sink_(stream.gpu, t_s, *sample.power_w);
}

std::vector<LoggedGpu> LogSorter::finish() {
  for (auto& entry : turns_) naming_the_file(file_, [&] { entry.second.finish(); });
  if (!turns_.empty() && streams_.size() > turns_.size() && options_.gpus == 0)
    warn("{} has no index column; the rhythm of its rows shows {} GPUs, so it is split", file_, streams_.size());
  for (const auto& [host, turns] : turns_) {
    if (turns.ripple_rows() == 0) continue;
    note(
        "{0}: the power repeats every {1} rows. They are evenly spaced, so they count as one GPU's; --gpus {1} splits "
        "them",
        file_, turns.ripple_rows());
  }
  if (has_started_again_)
    warn("{} starts again from its first time, so each part counts as a GPU of its own. --gpus 1 keeps it whole",
         file_);
  if (over_limit_ > 0) {
    warn(
        "{}: {} far above the logged power limit cannot be true, and went unused. The worst is {} W under a limit of "
        "{} W",
        file_, counted(over_limit_, "sample"), worst_over_limit_w_.first, worst_over_limit_w_.second);
  }
  if (!any_power_) throw bad_input("{} has no sample with a power", file_);
  const bool has_hosts = std::ranges::any_of(gpus_, [&](const Found& one) { return one.host != gpus_.front().host; });
  std::vector<LoggedGpu> gpus;
  gpus.reserve(gpus_.size());
  for (const auto& [host, gpu] : gpus_) gpus.push_back({has_hosts ? host + ":" + gpu.id : gpu.id, gpu.name});
  return gpus;
}

}  // namespace wattune
