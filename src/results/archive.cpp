#include "results/archive.hpp"

#include "base/watch_record.hpp"
#include "text/numbers.hpp"

namespace wattune {
namespace {

constexpr int kArchiveVersion = 1;

Measurement checked_measurement(const Json& item) {
  if (!item.is_object()) throw bad_input("a measurement must be an object");
  auto measurement = item.get<Measurement>();
  if (measurement.ok() && !measurement.time_s && measurement.counters.empty()) {
    throw bad_input("a measurement that is ok needs time_s or counters");
  }
  for (const auto& value : {measurement.time_s, measurement.power_w, measurement.energy_j}) {
    if (value && !is_real_quantity(*value)) throw bad_input("time, power and energy must be above 0, not {}", *value);
  }
  for (const char* knob : kKnobs) {
    if (measurement.setting.contains(knob) && !is_real_quantity(number_in(measurement.setting, knob).value_or(0))) {
      throw bad_input("{} must be a number above 0", knob);
    }
  }
  complete_energy(measurement);
  return measurement;
}

Document checked_document(const Json& item) {
  Document document{item.at("kind"), item.at("key"), json_text(item.at("record"))};
  if (document.kind == Document::kSensor) item["record"].get<SensorTiming>();
  if (document.kind == Document::kProfile) item["record"].get<PowerProfile>();
  if (document.kind == Document::kWatch) item["record"].get<WatchRecord>();
  return document;
}

}  // namespace

void write_archive(OutputFile& file, const MeasurementSource& measurements, const Conclusions& conclusions) {
  Json documents = Json::array();
  for (const auto& [kind, key, record] : conclusions.documents)
    documents.push_back({{"kind", kind}, {"key", key}, {"record", parse_json(record)}});
  file.write(fmt::format("{{\"wattune_export\":{},\n\"bests\":{},\n\"documents\":{},\n\"measurements\":[",
                         kArchiveVersion, json_text(conclusions.bests), json_text(documents)));
  const char* separator = "\n";
  measurements([&](const Measurement& measurement) {
    file.write(std::exchange(separator, ",\n"));
    file.write(json_text(measurement));
  });
  file.write("\n]}\n");
}

void check_archive_version(const Json& header) {
  if (header.value("wattune_export", 0) > kArchiveVersion) throw bad_input("this export is from a newer Wattune");
}

void read_archive_item(const Json& header, const std::string& section, const Json& item, const MeasurementSink& sink,
                       Conclusions& conclusions) {
  check_archive_version(header);
  if (section == "measurements") return sink(checked_measurement(item));
  if (section == "documents") return conclusions.documents.push_back(checked_document(item));
  if (conclusions.bests.emplace_back(item.get<Best>()).job.workload().empty())
    throw bad_input("a best setting needs a name or a command");
}

}  // namespace wattune
