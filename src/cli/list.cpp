#include "base/json.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/owner_filter.hpp"
#include "report/job_tables.hpp"
#include "store/store.hpp"
#include "text/text_table.hpp"

namespace wattune {
namespace {

constexpr std::size_t kJobsInText = 20, kOwnersInText = 10;

std::string bests_text(const std::vector<Best>& bests) {
  TextTable table({"job", "in folder", "device", "setting", "saving>", "slowdown>", "limit>", "tuned"});
  for (const Best& best : bests) {
    table.add({best.job.workload(), best.job.name.empty() ? best.job.folder : "any", best.device,
               best.changes.empty() ? "default" : to_text(best.changes), percent_text(best.energy_saving),
               percent_text(best.slowdown), best.goal.max_slowdown ? percent_text(best.goal.max_slowdown) : "none",
               best.tuned_at.substr(0, 10)});
  }
  return bests.empty() ? "" : "Best settings:\n" + table.text() + "\n";
}

Json profiles_json(const Store& store) {
  Json profiles = Json::array();
  for (const Document& document : store.documents(Document::kProfile)) {
    profiles.push_back(parse_json(document.record));
    profiles.back().erase("profile");
  }
  return profiles;
}

std::string profiles_text(const Store& store) {
  const std::vector<Document> documents = store.documents(Document::kProfile);
  TextTable table({"workload", "device", "time>", "energy>", "taken"});
  for (const Document& document : documents) {
    const auto profile = parse_json(document.record).get<PowerProfile>();
    table.add({profile.workload, profile.device, duration_text(profile.run_s), energy_text(profile.energy_j),
               profile.taken_at.substr(0, 10)});
  }
  return documents.empty() ? "" : "Power profiles:\n" + table.text() + "\n";
}

std::string live_jobs_text(std::span<const WatchRecord> jobs) {
  if (jobs.empty()) return "";
  const std::span<const WatchRecord> latest = jobs.last(std::min(kJobsInText, jobs.size()));
  return fmt::format("Jobs tuned while they ran{}:\n{}\n{}",
                     latest.size() < jobs.size() ? fmt::format(" (the last {} of {})", latest.size(), jobs.size()) : "",
                     jobs_text(latest), owner_totals_text(totals_by_owner(jobs, kOwnersInText)));
}

}  // namespace

int list_command(Arguments& arguments) {
  OwnerFilter whose;
  whose.declare(arguments);
  arguments.parse();
  const Store store;
  std::vector<WatchRecord> jobs;
  store.for_each_job([&](WatchRecord job) {
    if (whose.matches(job.owner)) jobs.push_back(std::move(job));
  });
  const std::vector<WorkloadSummary> summaries = store.summaries();
  if (arguments.json()) {
    Json json{{"store", store.path()},
              {"bests", store.bests()},
              {"profiles", profiles_json(store)},
              {"jobs", jobs},
              {"owners", totals_by_owner(jobs, jobs.size())},
              {"workloads", Json::array()}};
    for (Json& job : json["jobs"]) job.erase("timeline");
    for (const WorkloadSummary& summary : summaries) {
      json["workloads"].push_back(
          {{"device", summary.device},
           {"workload", summary.workload},
           {"measurements", summary.measurements},
           {"failures", summary.failures},
           {"last_taken_at", summary.last_taken_at.empty() ? Json() : Json(summary.last_taken_at)}});
    }
    print_json(json);
    return 0;
  }
  TextTable table({"workload", "device", "measurements>", "failures>", "last"});
  for (const WorkloadSummary& summary : summaries) {
    table.add({summary.workload, summary.device, std::to_string(summary.measurements), std::to_string(summary.failures),
               summary.last_taken_at.substr(0, 10)});
  }
  print(bests_text(store.bests()) + profiles_text(store) + live_jobs_text(jobs) +
        (summaries.empty() ? fmt::format("No measurements in {}.\n", store.path())
                           : fmt::format("Measurements in {}:\n{}", store.path(), table.text())));
  return 0;
}

}  // namespace wattune
