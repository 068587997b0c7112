#include "live/ranks/held_rank_machine.hpp"

#include <unistd.h>

#include "control/ownership.hpp"
#include "device/knob_errors.hpp"
#include "live/loop/held_messages.hpp"
#include "live/loop/loop_store.hpp"
#include "live/machine/job_machine.hpp"
#include "live/machine/ticker.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

bool should_try_to_hold(const std::vector<Gpu>& visible) {
  if (local_rank_of(getpid()).value_or(0) == 0) return true;
  // A scheduler may hide each rank's GPUs from the others, and then each has to hold its own.
  const Job own{"", identify_process(getpid()).value_or(ProcessId{})};
  std::size_t own_processes = 0;
  for (const Gpu& gpu : visible) {
    for (const GpuProcess& process : gpu.device->processes().value_or(std::vector<GpuProcess>{})) {
      if (!belongs_to(process.pid, own)) return false;
      ++own_processes;
    }
  }
  return own_processes > 0;
}

Subject subject_of(const LoopJob& job) {
  const std::vector<std::string> uuids = uuids_of(job.visible.gpus);
  return {job_around(getpid()), job.key.workload(), {uuids.begin(), uuids.end()}};
}

class HeldRankMachine : public RankMachine {
 public:
  explicit HeldRankMachine(const LoopJob& job)
      : workload_(job.key.workload()),
        started_at_(utc_now()),
        store_(job),
        meter_(job.visible.gpus, Ticker::kMeterCpuShare),
        machine_(subject_of(job), job.hold),
        ticker_(
            meter_,
            [this](const std::vector<GpuUse>& uses) {
              look(uses);
              return std::vector<Gpu>{};
            },
            [this](const std::string& why) {
              machine_.give_up({Hindrance::failure, why});
            }) {}

  bool is_holder() override {
    std::unique_lock lock(mutex_);
    const auto [is_outrun, trouble] = std::pair(is_outrun_, trouble_);
    lock.unlock();
    // Where ranks are not told their places on a machine, whichever comes first holds the GPUs.
    if (is_outrun && !local_rank_of(getpid())) return false;
    if (!trouble.empty()) throw device_error("{}", trouble);
    messages_.say();
    return true;
  }

  void keep(const LoopProgress& progress, bool has_ended) override {
    std::unique_lock lock(mutex_);
    const std::vector<Gpu> tuned = tuned_;
    lock.unlock();
    store_.keep(progress, tuned, has_ended);
  }

  void conclude(const WatchRecord& figures) override {
    WatchRecord record = figures;
    std::tie(record.id, record.workload, record.machine, record.started_at) =
        std::tuple(random_token(), workload_, host_name(), started_at_);
    std::unique_lock lock(mutex_);
    record.device = model_of(tuned_);
    lock.unlock();
    store_.conclude(record);
  }

 private:
  void look(const std::vector<GpuUse>& uses) {
    messages_.catch_own();
    const double now_s = monotonic_s();
    const bool has_grown = machine_.look(now_s, uses, has_team() && steps().freedom(now_s) != Freedom::none);
    const bool is_ready = machine_.freedom() != Freedom::none;
    if (!is_ready) traits_.reset();
    if (is_ready && !traits_) {
      traits_ = {machine_.card(), model_of(machine_.job_gpus().gpus()), machine_.freedom(), machine_.default_limit_w(),
                 machine_.goes_by_reached_clock()};
    }
    double drawn_j = 0;
    for (const GpuSignals& gpu : machine_.signals()) drawn_j += gpu.drawn_j;
    const Wanted wanted = tick(now_s, machine_.signals(), drawn_j, traits_ ? &*traits_ : nullptr);
    std::vector<Setting> settings;
    for (const Rung rung : wanted.rungs)
      settings.push_back(machine_.setting_for(rung, wanted.power_w, traits_.value().card.ladder));
    machine_.apply(settings);

    const std::lock_guard lock(mutex_);
    if (has_grown) tuned_ = machine_.job_gpus().gpus();
    is_outrun_ = machine_.is_held_by_another();
    if (machine_.has_given_up()) trouble_ = machine_.why_untuned().text;
  }

  std::string workload_, started_at_;
  LoopStore store_;
  HeldMessages messages_;
  std::mutex mutex_;
  std::vector<Gpu> tuned_;
  bool is_outrun_ = false;
  std::string trouble_;

  Meter meter_;
  JobMachine machine_;
  std::optional<Traits> traits_;
  Ticker ticker_;
};

}  // namespace

std::shared_ptr<RankMachine> hold_rank_machine(LoopJob job) {
  refuse_if_read_only();
  if (!should_try_to_hold(job.visible.required().gpus)) return nullptr;
  job.hold.earlier_rest = rest_clocks_of(job.visible.gpus);
  return std::make_shared<HeldRankMachine>(job);
}

}  // namespace wattune
