// What `auto` says of a job.
#pragma once

#include "base/document.hpp"
#include "base/watch_record.hpp"

namespace wattune {

// What a job is judged by, as a noun.
std::string evidence_text(ProgressSource source, const std::string& detail);

std::string watch_summary(const WatchRecord& record);
// One line, while the job runs.
std::string watch_status(const WatchRecord& record, WatchPhase phase);

Document watch_document(const WatchRecord& record);

}  // namespace wattune
