#include "rerun/command_tuning.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/log.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "rerun/knob_choice.hpp"
#include "rerun/measurement_report.hpp"
#include "rerun/run_driver.hpp"
#include "rerun/stored_best.hpp"
#include "store/store.hpp"
#include "tune/search/other_workloads.hpp"

namespace wattune {
namespace {

class CommandTuning {
 public:
  CommandTuning(const LiveJob& job, const TuningPlan& plan, Store& store)
      : job_(job),
        plan_(plan),
        deadline_s_(plan.max_time_s ? std::optional(monotonic_s() + *plan.max_time_s) : std::nullopt),
        store_(store),
        setup_{.hold = std::make_unique<GpuHold>(job.selection, job.hold),
               .heater = heater_for(job.selection, job.run.heat),
               .variables = job.selection.variables},
        runner_(setup_, job.key.workload(), {job.key.command}, job.run) {}

  TuningResult run() {
    note("The command will run about {} times, or more if its time varies. The GPU is put back afterwards.",
         Controller::expected_runs(plan_.knob_budget()));
    if (job_.resume) study_ = store_.latest_study(knob_tuning_key(job_, plan_));
    if (job_.resume && !study_)
      note("There is no tuning of this job with these options to resume, so it starts afresh.");
    const bool resuming = study_.has_value();
    if (!resuming) begin_study();

    const Json state = parse_json(study_->state);
    keep_gpus(state.at("gpus"));
    setup_.as_found = state.at("default").get<Setting>();
    if (resuming) setup_.hold->survey(knobs_in(setup_.as_found), [&] { runner_.run({setup_.as_found}); });
    std::vector<Recording> prior = group_recordings(state.value("prior", std::vector<Measurement>{}));
    if (!prior.empty()) note("Guided by {} on this GPU model.", counted(prior.size(), "other workload"));
    RunDriver driver(knob_tuning(TuningProblem::Kind::runs, state.at("candidates").get<std::vector<Setting>>(),
                                 setup_.as_found, plan_, std::move(prior)),
                     {plan_.cut_short, deadline_s_});
    store_.for_each_in(
        *study_, [&](const std::string& role, const Measurement& run) { driver.recall(kPhaseNames.parse(role), run); });
    TuningResult result = driver.finish(runner_, [&](Phase phase, const Measurement& run) {
      keep(run, phase);
      const auto has_note = [](const GpuReading& gpu) { return !gpu.energy_note.empty(); };
      if (run.ok() && std::ranges::any_of(run.gpus, has_note) && !std::exchange(has_warned_, true))
        warn_about_energy(run);
    });
    keep_best(store_, best_to_store(job_.key, job_.selection.gpus, setup_.hold.get(), result), result);
    setup_.hold->release();
    return result;
  }

 private:
  void keep(const Measurement& run, Phase phase) {
    store_.add(run, &study_.value(), kPhaseNames.of(phase));
    if (job_.on_run) job_.on_run(kPhaseNames.of(phase), run);
  }

  // The first run shows which GPUs the job uses, and what they reach.
  void begin_study() {
    PriorLibrary library;
    library.add_files(plan_.prior);  // a bad file should not cost a run
    setup_.meter = std::make_unique<Meter>(job_.selection.gpus);
    Measurement first = runner_.run({{}, plan_.max_time_s});
    KnobChoice choice;
    try {
      check_first_run(first);
      const std::vector<Gpu> own = gpus_of_job(job_.selection.gpus, first);
      for (const Gpu& gpu : own.size() < job_.selection.gpus.size() ? own : std::vector<Gpu>{})
        note("Tuning {}, which the job kept busy.", gpu.label());
      setup_.hold->keep_only(own);
      narrow_run_to(own, first);
      setup_.hold->survey(knobs_to_survey(*setup_.hold, first, job_.knobs), [&] { runner_.run({}); });
      choice = choose_knobs(*setup_.hold, first, job_.knobs, plan_.goal);
    } catch (const std::exception&) {
      store_.add(first);
      throw;
    }
    first.setting = choice.default_setting;
    // The study keeps its prior, so that it resumes alike whatever becomes of the files and the store.
    const Json state{{"gpus", uuids_of(setup_.hold->gpus())},
                     {"default", first.setting},
                     {"candidates", choice.candidates},
                     {"prior", rows_of(choose_prior(library, first))}};
    store_.atomically([&] {
      study_ = store_.begin_study(knob_tuning_key(job_, plan_), json_text(state));
      keep(first, Phase::warm_up);
    });
    show_run(1, Phase::warm_up, first);
  }

  std::vector<Recording> choose_prior(PriorLibrary& library, const Measurement& first) const {
    const Relevance relevant = other_workloads_on(first.device, first.workload);
    if (plan_.prior.store) library.add_store(store_, relevant, kMostStoredKnobRunsEach);
    std::vector<Recording> prior = library.select(first.device, relevant, kMostPriorWorkloads, true);
    if (prior.empty() && !plan_.prior.files.empty()) warn_of_empty_prior();
    return prior;
  }

  static void check_first_run(const Measurement& first) {
    throw_if_interrupted();
    if (first.status == Status::device_lost) throw device_error("{}", first.detail);
    if (first.status == Status::cut_short) throw work_failed("--max-time ended before the first run did");
    if (!first.ok()) throw work_failed("{}", first.detail);
  }

  void keep_gpus(const std::vector<std::string>& uuids) {
    std::vector<Gpu> kept = job_.selection.gpus;
    std::erase_if(kept, [&](const Gpu& gpu) { return std::count(uuids.begin(), uuids.end(), gpu.uuid) == 0; });
    setup_.hold->keep_only(kept);
    setup_.heater = heater_for({kept, job_.selection.variables}, job_.run.heat);
    setup_.meter = std::make_unique<Meter>(kept);
  }

  const LiveJob& job_;
  const TuningPlan& plan_;
  std::optional<double> deadline_s_;
  Store& store_;
  GpuSetup setup_;
  CommandRunner runner_;
  std::optional<Study> study_;
  bool has_warned_ = false;
};

}  // namespace

std::string knob_tuning_key(const LiveJob& job, const TuningPlan& plan) {
  return json_text({"tune", job.key.text(), without_secrets(job.key.command), uuids_of(job.selection.gpus), plan.goal,
                    plan.knob_budget(), plan.seed, job.knobs, job.hold.found.value_or(Setting{}), job.run.key()});
}

TuningResult tune_live(const LiveJob& job, const TuningPlan& plan, Store& store) {
  catch_interrupts();
  return CommandTuning(job, plan, store).run();
}

}  // namespace wattune
