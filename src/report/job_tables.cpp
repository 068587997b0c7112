#include "report/job_tables.hpp"

#include "base/units.hpp"
#include "report/job_total.hpp"
#include "text/csv.hpp"
#include "text/text_table.hpp"

namespace wattune {
namespace {

struct Grouping {
  const char *field, *title;
  std::string (*name_of)(const WatchRecord&);
};

constexpr std::array<Grouping, 4> kGroupings{
    {{"users", "user", [](const WatchRecord& job) { return job.owner.user; }},
     {"slurm_jobs", "Slurm job", [](const WatchRecord& job) { return job.owner.slurm_job; }},
     {"namespaces", "namespace", [](const WatchRecord& job) { return job.owner.pod_namespace; }},
     {"machines", "machine", [](const WatchRecord& job) { return job.machine; }}}};

// A column's name, and where its value stands in a job's JSON.
constexpr std::array<std::pair<const char*, const char*>, 24> kJobColumns{
    {{"started_at", "/started_at"},
     {"machine", "/machine"},
     {"device", "/device"},
     {"gpus", "/gpus"},
     {"user", "/user"},
     {"slurm_job", "/slurm_job"},
     {"pod", "/pod"},
     {"namespace", "/namespace"},
     {"workload", "/workload"},
     {"origin", "/origin"},
     {"time_s", "/time_s"},
     {"gpu_energy_j", "/gpu_energy_j"},
     {"saved_energy_j", "/saved_energy_j"},
     {"energy_saving", "/energy_saving"},
     {"energy_saving_low", "/energy_saving_interval/low"},
     {"energy_saving_high", "/energy_saving_interval/high"},
     {"slowdown", "/slowdown"},
     {"slowdown_low", "/slowdown_interval/low"},
     {"slowdown_high", "/slowdown_interval/high"},
     {"max_slowdown", "/goal/max_slowdown"},
     {"budget_slowdown", "/budget_slowdown"},
     {"progress", "/progress"},
     {"energy_per_token_j", "/energy_per_token_j"},
     {"why_untuned", "/why_untuned"}}};

}  // namespace

Json totals_by_owner(std::span<const WatchRecord> records, std::size_t most) {
  Json all;
  for (const auto& [field, title, name_of] : kGroupings) {
    std::map<std::string, JobTotal> totals;
    for (const WatchRecord& record : records) {
      if (const std::string name = name_of(record); !name.empty() && record.origin != Origin::simulated)
        totals[name].add(record, 1);
    }
    std::vector<std::pair<std::string, JobTotal>> sorted(totals.begin(), totals.end());
    std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second.energy_j; });
    sorted.resize(std::min(most, sorted.size()));
    all[field] = Json::array();
    for (const auto& [name, total] : sorted) all[field].push_back(total.json_after({{"name", name}}));
  }
  return all;
}

std::string owner_totals_text(const Json& totals) {
  std::string text;
  for (const auto& [field, title, name_of] : kGroupings) {
    TextTable table({title, "jobs>", "used>", "saved>", "share>"});
    for (const Json& row : totals.at(field)) table.add(JobTotal::cells_of(row.at("name"), row));
    // One machine's total says nothing new.
    if (totals.at(field).size() > (field == std::string_view("machines") ? 1 : 0)) text += table.text() + "\n";
  }
  return text;
}

std::string jobs_text(std::span<const WatchRecord> records) {
  const auto value_of = [](const std::optional<Estimate>& estimate) {
    return estimate ? std::optional(estimate->value) : std::nullopt;
  };
  TextTable table({"job", "user", "Slurm job or pod", "GPUs", "started", "time>", "energy>", "saving>", "slowdown>"});
  for (const WatchRecord& job : records) {
    const JobOwner& owner = job.owner;
    table.add({excerpt(job.workload), owner.user,
               owner.pod.empty() ? owner.slurm_job : owner.pod_namespace + "/" + owner.pod, job.gpus_text(),
               job.started_at.substr(0, 10), duration_text(job.time_s), energy_text(job.energy_j),
               percent_text(value_of(job.energy_saving())), percent_text(value_of(job.slowdown))});
  }
  return table.text();
}

std::string jobs_csv_header() {
  std::vector<std::string> names;
  for (const auto& [name, place] : kJobColumns) names.emplace_back(name);
  return join(names, ",") + "\n";
}

std::string job_csv_row(const WatchRecord& record) {
  Json json = record;
  json["gpus"] = record.gpus_text();
  std::vector<std::string> cells;
  for (const auto& [name, place] : kJobColumns) {
    const Json::json_pointer pointer(place);
    const Json value = json.contains(pointer) ? json[pointer] : Json();
    cells.push_back(value.is_string()   ? csv_text(value.get<std::string>())
                    : value.is_number() ? number_text(value)
                                        : "");
  }
  return join(cells, ",") + "\n";
}

}  // namespace wattune
