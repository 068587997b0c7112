// Wattune's JSON export: measurements, best settings and documents.
#pragma once

#include <functional>
#include <vector>

#include "base/best.hpp"
#include "base/document.hpp"
#include "base/json.hpp"
#include "os/files.hpp"
#include "text/text_input.hpp"

namespace wattune {

using MeasurementSource = std::function<void(const MeasurementSink&)>;

// What an export holds beside its measurements.
struct Conclusions {
  std::vector<Best> bests;
  std::vector<Document> documents;
};

void write_archive(OutputFile& file, const MeasurementSource& measurements, const Conclusions& conclusions);

void check_archive_version(const Json& header);
void read_archive_item(const Json& header, const std::string& section, const Json& item, const MeasurementSink& sink,
                       Conclusions& conclusions);

}  // namespace wattune
