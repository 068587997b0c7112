// What `auto` says of a job.
#pragma once

#include "base/document.hpp"
#include "base/watch_record.hpp"

namespace wattune {

// What a job is judged by, as a noun.
std::string evidence_text(ProgressSource source, const std::string& detail);

std::string watch_summary(const WatchRecord& record);
// "GPU 0,1 (ada, Slurm job 7)".
std::string name_among_jobs(const WatchRecord& record);
// One line, while the job runs.
std::string watch_status(const WatchRecord& record, WatchPhase phase, std::optional<double> core_mhz);

Document watch_document(const WatchRecord& record);

}  // namespace wattune
