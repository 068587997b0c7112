#include "control/guardian/server.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cmath>

#include "base/json.hpp"
#include "control/guardian/gpu_lock.hpp"
#include "control/held_gpu.hpp"
#include "device/knob_errors.hpp"
#include "device/selection.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "os/privilege.hpp"

namespace wattune {
namespace {

constexpr double kLongestTickS = 0.25;

// The client names GPUs by UUID alone, and only one that the driver reports ever becomes part of a path.
const Gpu& gpu_with_uuid(std::string_view uuid) {
  const Selection& all = gpu_vendor().all();
  const auto gpu = std::ranges::find(all.gpus, uuid, &Gpu::uuid);
  if (gpu != all.gpus.end()) return *gpu;
  throw device_error("the guardian cannot reach {}{}{}", excerpt(uuid), all.gpus.empty() ? ": " : "", all.why_none);
}

class Session {
 public:
  Json answer(const Json& request) {
    const std::string op = request.at("op");
    if (op == "watch") {
      job_ = {request.at("marker"), {request.at("pid"), request.at("started")}};
      return Json::object();
    }
    const Gpu& gpu = gpu_with_uuid(request.at("uuid").get<std::string_view>());
    if (op == "recover") return recover(gpu);
    if (op == "release") return release(gpu);
    if (op == "uncap") return uncap(gpu);
    if (op == "hold") hold(gpu, {request.at("found").get<std::optional<Setting>>(), request.at("rest").get<Setting>()});
    Held& held = held_.at(gpu.uuid);
    read_field(request, "lease_s", held.lease_s);
    held.lapses_at_s = monotonic_s() + held.lease_s;
    // Trouble that came up between requests is the answer to the next one.
    if (held.trouble) std::rethrow_exception(std::exchange(held.trouble, nullptr));
    if (op == "undo_commands") return {{"commands", held.gpu->undo_commands(request.at("knobs"))}};
    if (op == "test_permission") {
      held.gpu->test_permission();
    } else if (op == "survey") {
      held.gpu->survey(request.at("knobs"));
    } else if (op == "set") {
      held.gpu->set(request.at("setting").get<Setting>());
    } else if (op == "cap") {
      held.is_capped = true;
      held.gpu->cap(request.at("setting").get<Setting>());
    } else if (op != "hold" && op != "status") {
      throw bad_input("the guardian does not know the request '{}'", excerpt(op));
    }
    if (op != "status") held.next_tick_s = 0;
    return held.gpu->take_status();
  }

  // Gives the seconds until it is due again.
  double tick() {
    double next_s = monotonic_s() + kLongestTickS;
    for (auto& [uuid, held] : held_) {
      if (monotonic_s() >= held.next_tick_s) {
        held.next_tick_s = monotonic_s() + kLongestTickS;
        try {
          if (monotonic_s() > held.lapses_at_s) {
            held.lapses_at_s = INFINITY;
            held.gpu->set({});
          }
          const double pause_s = held.gpu->tick();
          // On a common beat, all GPUs are served in one wake-up.
          held.next_tick_s = (std::round(monotonic_s() / pause_s) + 1) * pause_s;
        } catch (const std::exception&) {
          held.trouble = std::current_exception();
        }
      }
      next_s = std::min(next_s, held.next_tick_s);
    }
    return std::max(0.0, next_s - monotonic_s());
  }

  void restore_all() {
    for (auto& [uuid, held] : held_) {
      try {
        held.gpu->restore();
      } catch (const std::exception&) {
        // Nobody is left to tell; the journal keeps it for the next start.
      }
    }
  }

  void end_watched_job() const {
    if (job_.marker.empty()) return;
    // In a child with the user's own rights, so that a client cannot have root kill what it could not.
    if (fork() == 0) {
      if (const auto user = sudo_user()) become_user(*user);
      end_job(job_);
      _exit(0);
    }
    wait(nullptr);
  }

 private:
  struct Held {
    GpuLock lock;
    std::unique_ptr<HeldGpu> gpu;
    double next_tick_s = 0, lease_s = INFINITY, lapses_at_s = INFINITY;
    std::exception_ptr trouble;
    // A power budget keeps the GPU held between its jobs.
    bool is_capped = false, has_job = true;
  };

  // False if another process holds the GPU.
  bool try_to_hold(const Gpu& gpu, LockClaims claims) {
    auto lock = GpuLock::take(folder_, gpu.uuid);
    if (!lock) return false;
    const JournalEntry blank{gpu.uuid, gpu.vendor, boot_id(), identify_process(getpid()).value_or(ProcessId{})};
    auto held = std::make_unique<HeldGpu>(gpu, journal_, real_clock(), blank, std::move(claims));
    held_.emplace(gpu.uuid, Held{std::move(*lock), std::move(held)});
    return true;
  }

  void hold(const Gpu& gpu, LockClaims claims) {
    if (const auto kept = held_.find(gpu.uuid); kept != held_.end() && !std::exchange(kept->second.has_job, true))
      return kept->second.gpu->forget_locks(std::move(claims));
    if (try_to_hold(gpu, std::move(claims))) return;
    throw GpuBusy(
        fmt::format("{} is busy: another Wattune holds it. Wait for it, or choose another with --gpu", gpu.label()));
  }

  Json uncap(const Gpu& gpu) {
    if (held_.contains(gpu.uuid)) held_.at(gpu.uuid).is_capped = false;
    return release(gpu);
  }

  Json release(const Gpu& gpu) {
    if (const auto kept = held_.find(gpu.uuid); kept != held_.end() && kept->second.is_capped) {
      kept->second.has_job = false;
      kept->second.gpu->set({});
      return kept->second.gpu->take_status();
    }
    const auto entry = held_.extract(gpu.uuid);
    if (!entry) return HoldStatus{};
    entry.mapped().gpu->restore();
    return entry.mapped().gpu->take_status();
  }

  Json recover(const Gpu& gpu) {
    if (!try_to_hold(gpu, {})) return {{"held", true}, {"restored", false}};
    const bool restored = held_.at(gpu.uuid).gpu->recovered();
    return {{"held", false}, {"restored", restored}, {"notices", release(gpu).at("notices")}};
  }

  std::string folder_ = state_folder();
  JournalFolder journal_{folder_};
  std::map<std::string, Held> held_;
  Job job_;
};

Json reply_to(Session& session, const std::string& request) {
  try {
    return session.answer(parse_json(request));
  } catch (const KnobUnsupported& error) {
    return {{"error", error.what()}, {"kind", "unsupported"}};
  } catch (const NotPermitted& error) {
    return {{"error", error.what()}, {"kind", "not_permitted"}};
  } catch (const GpuBusy& error) {
    return {{"error", error.what()}, {"kind", "busy"}};
  } catch (const Error& error) {
    return {{"error", error.what()}, {"fault", error.fault()}};
  } catch (const std::exception& error) {
    return {{"error", error.what()}, {"fault", Fault::work_failed}};
  }
}

}  // namespace

void serve(const Channel& client) {
  // The socket alone is not enough: children that the client forked keep it open.
  const auto owner = identify_process(client.peer().pid);
  Session session;
  while (interrupt_signal() == 0 && owner && is_running(*owner)) {
    if (!wait_readable(client.descriptor(), session.tick())) continue;
    const auto request = client.receive();
    if (!request || !client.send(json_text(reply_to(session, *request)))) break;
  }
  session.restore_all();
  // Told to stop while the client lives, it leaves the job to the client.
  if (interrupt_signal() == 0) session.end_watched_job();
}

}  // namespace wattune
