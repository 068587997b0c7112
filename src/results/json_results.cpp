#include "results/json_results.hpp"

#include "results/tuners/tuner_formats.hpp"
#include "text/json_size.hpp"
#include "text/json_stream.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostWaitingBytes = 256U << 20;

bool describes(const Json& header, const std::string& section, const Json& entry) {
  if (section == "cache")
    return header.contains("tune_params_keys") && header.contains("kernel_name") && header.contains("device_name");
  return entry.contains("configuration")
             ? header.contains("metadata")
             : header.contains("precision") && header.contains("kernel_family") && header.contains("device");
}

void read_tuner_entry(const Json& header, const std::string& section, const Json& entry, const MeasurementSink& sink) {
  auto run = section == "cache"                ? read_cache_entry(header, entry)
             : entry.contains("configuration") ? read_t4_entry(header, entry)
             : entry.contains("parameters")    ? read_clblast_entry(header, entry)
                                               : throw bad_input("this is not a result of T4 or CLBlast");
  if (run) sink(std::move(*run));
}

}  // namespace

Conclusions read_json_results(TextInput& input, const MeasurementSink& sink) {
  Conclusions conclusions;
  HeldValues held;
  // Entries wait, as text, where a tool has sorted the fields that describe them to the end.
  std::vector<std::pair<std::string, std::string>> waiting;
  std::size_t waiting_bytes = 0;
  const auto on_item = [&](const Json& header, const std::string& section, const std::string&, const Json& item) {
    if (section == "bests" || section == "documents")
      held.add(HeldValues::kPerRow + values_in_json(item), input.name());
    if (section != "cache" && section != "results") return read_archive_item(header, section, item, sink, conclusions);
    if (describes(header, section, item)) return read_tuner_entry(header, section, item, sink);
    waiting_bytes += sizeof(waiting[0]) + waiting.emplace_back(section, json_text(item)).second.capacity();
    if (waiting_bytes > kMostWaitingBytes)
      throw bad_input("over 256 MiB of results come before the fields that describe them");
  };
  const Json header = stream_json(input, {"measurements", "bests", "documents", "cache", "results"}, on_item, "cache");
  if (!header.contains("measurements") && !header.contains("cache") && !header.contains("results")) {
    throw bad_input("{} is JSON, but holds no results that Wattune reads", input.name());
  }
  try {
    check_archive_version(header);
    for (const auto& [section, text] : waiting) read_tuner_entry(header, section, Json::parse(text), sink);
  } catch (const Json::exception& error) {
    throw bad_input("{}: {}", input.name(), error.what());
  }
  return conclusions;
}

}  // namespace wattune
