#pragma once

#include <map>

#include "logs/log_rows.hpp"
#include "logs/turn_taking.hpp"

namespace wattune {

// Sorts a log's rows out among its GPUs: by their host and index, by the turns that they take, and by where the log
// starts again.
class LogSorter {
 public:
  LogSorter(const std::string& file, const LogOptions& options, const LogSink& sink);

  void add(const LogRow& row);
  std::vector<LoggedGpu> finish();

 private:
  // The rows of one host and index, of which the latest belong to `gpu`.
  struct Stream {
    std::size_t gpu = 0, starts = 1;
    double rows = 0, samples = 0, first_s = 0, last_s = 0;
  };
  struct Found {
    std::string host;
    LoggedGpu gpu;
  };

  Stream& stream_of(std::string_view host, std::string_view id, std::string_view name);
  std::size_t add_gpu(Found found);
  void pass_on(Stream& stream, const TurnTaking::Sample& sample);
  std::optional<double> believed_power(const LogRow& row);

  const std::string& file_;
  const LogOptions& options_;
  const LogSink& sink_;
  std::map<std::string, Stream, std::less<>> streams_;
  std::map<std::string, TurnTaking, std::less<>> turns_;  // by host
  std::vector<Found> gpus_;
  std::string key_, unnamed_model_;
  std::optional<bool> rows_are_named_;
  bool any_power_ = false, has_started_again_ = false;
  std::size_t over_limit_ = 0;
  std::pair<double, double> worst_over_limit_w_;  // the power and its limit
};

}  // namespace wattune
