// The jobs that were tuned while they ran, as `list`, `export` and `report` show them.
#pragma once

#include <span>

#include "base/json.hpp"
#include "base/watch_record.hpp"

namespace wattune {

// The totals for each user, Slurm job, namespace and machine, under "users", "slurm_jobs", "namespaces" and "machines".
// Each list has the `most` that used the most energy. Simulated jobs are left out.
Json totals_by_owner(std::span<const WatchRecord> records, std::size_t most);
std::string owner_totals_text(const Json& totals);

std::string jobs_text(std::span<const WatchRecord> records);

std::string jobs_csv_header();
std::string job_csv_row(const WatchRecord& record);

}  // namespace wattune
