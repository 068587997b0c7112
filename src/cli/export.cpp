#include "base/json.hpp"
#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/owner_filter.hpp"
#include "report/job_tables.hpp"
#include "results/archive.hpp"
#include "results/sweep_csv.hpp"
#include "results/tuners/tuner_formats.hpp"
#include "store/store.hpp"

namespace wattune {
namespace {

enum class Format { csv, json, t4, kernel_tuner };
constexpr Names<Format, 4> kFormatNames{"a format", {"csv", "json", "t4", "kernel-tuner"}};

void write_csv(OutputFile& file, const MeasurementSource& measurements) {
  SweepWriter writer;
  std::size_t rows = 0;
  measurements([&](const Measurement& measurement) {
    writer.include_columns_of(measurement);
    ++rows;
  });
  file.write(writer.header());
  // Rows that arrived since the first pass may have columns that the header lacks.
  std::size_t written = 0;
  measurements([&](const Measurement& measurement) {
    if (written++ < rows) file.write(writer.row(measurement));
  });
}

std::string job_rows(const Store& store, const StoreFilter& filter, const OwnerFilter& whose) {
  std::string rows;
  store.for_each_job([&](const WatchRecord& job) {
    if (filter.matches(job.device, job.workload) && whose.matches(job.owner)) rows += job_csv_row(job);
  });
  return rows;
}

// The other tuners' formats hold one kernel on one device, with one row for each setting.
Recording sole_recording(const MeasurementSource& measurements) {
  std::vector<Measurement> runs;
  measurements([&](Measurement run) {
    if (run.status == Status::interrupted) return;
    if (!runs.empty() && (run.device != runs[0].device || run.workload != runs[0].workload)) {
      throw bad_input(
          "this format holds one workload on one device; choose with --workload and --device, as `wattune list` names "
          "them");
    }
    // Times from before a kernel's source changed say nothing about it now.
    if (!runs.empty() && run.counters.contains(kSourceDigest) &&
        run.counters[kSourceDigest] != runs[0].counters[kSourceDigest])
      runs.clear();
    runs.push_back(std::move(run));
  });
  if (runs.empty()) throw bad_input("the store has no such measurements");
  return std::move(group_recordings(std::move(runs)).front());
}

}  // namespace

int export_command(Arguments& arguments) {
  std::string out = "-";
  std::optional<Format> format;
  StoreFilter filter;
  arguments.text("-o,--out", "FILE", out, "Where to write (default: standard output)");
  arguments.option(
      "--format", "NAME",
      "csv, json, t4 or kernel-tuner (default: from the file's name). Only json also holds tuned settings and profiles",
      [&](const std::string& text) { format = kFormatNames.parse(text); });
  arguments.text("--device", "NAME", filter.device, "Only this device");
  arguments.text("--workload", "NAME", filter.workload, "Only this workload");
  bool wants_jobs = false;
  OwnerFilter whose;
  arguments.flag("--jobs", wants_jobs,
                 "Write a CSV row for each job that was tuned while it ran, in place of the measurements");
  whose.declare(arguments);
  arguments.parse();
  wants_jobs = wants_jobs || whose.is_given();
  const bool json_on_stdout = arguments.json() && out == "-";
  if (!format) format = json_on_stdout || lowercase(out).ends_with(".json") ? Format::json : Format::csv;
  if (json_on_stdout && format == Format::csv) throw bad_input("--json with CSV needs --out FILE");
  if (wants_jobs && format != Format::csv)
    throw bad_input("jobs alone are written only as CSV; a whole JSON export has them too");

  const Store store;
  refuse_overwriting(out, {store.path()});
  const auto measurements = [&](const MeasurementSink& sink) { store.for_each(filter, sink); };
  std::vector<Best> bests = store.bests();
  std::erase_if(bests, [&](const Best& best) { return !filter.matches(best.device, best.job.workload()); });
  const bool is_whole = format == Format::json && filter.device.empty() && filter.workload.empty();
  const auto documents = is_whole ? store.documents() : std::vector<Document>{};
  OutputFile file(out);
  if (format == Format::csv) {
    const std::string jobs = job_rows(store, filter, whose);
    // A machine that only runs the service has nothing else to show.
    wants_jobs = wants_jobs || (!jobs.empty() && store.summaries().empty());
    wants_jobs ? file.write(jobs_csv_header() + jobs) : write_csv(file, measurements);
    if (!wants_jobs && !jobs.empty())
      note("The store also has jobs that were tuned while they ran. --jobs writes those.");
  }
  if (format == Format::json) write_archive(file, measurements, {bests, documents});
  if (format == Format::t4) write_t4(file, sole_recording(measurements));
  if (format == Format::kernel_tuner) write_cache(file, sole_recording(measurements));
  file.commit();
  if (arguments.json() && !json_on_stdout) print_json({{"out", out}});
  return 0;
}

}  // namespace wattune
