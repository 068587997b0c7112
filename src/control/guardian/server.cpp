#include "control/guardian/server.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include "base/json.hpp"
#include "control/guardian/held_gpu.hpp"
#include "device/knob_errors.hpp"
#include "os/interrupt.hpp"
#include "os/privilege.hpp"

namespace wattune {
namespace {

// The client names GPUs by UUID alone, and only one that the driver reports ever becomes part of a path.
const Gpu& gpu_named(std::string_view uuid) {
  for (const Gpu& gpu : inventory().gpus) {
    if (gpu.uuid == uuid) return gpu;
  }
  throw device_error("the guardian cannot reach {}{}{}", excerpt(uuid), inventory().gpus.empty() ? ": " : "",
                     inventory().why_none);
}

class Session {
 public:
  Json answer(const Json& request) {
    const std::string op = request.at("op");
    if (op == "watch") {
      job_ = {request.at("marker"), {request.at("pid"), request.at("started")}};
      return Json::object();
    }
    const Gpu& gpu = gpu_named(request.at("uuid").get<std::string_view>());
    if (op == "recover") return recover(gpu);
    if (op == "hold") {
      hold(gpu, request.at("found").get<Setting>());
    } else if (op == "test_permission") {
      held_.at(gpu.uuid).test_permission();
    } else if (op == "set") {
      held_.at(gpu.uuid).set(request.at("setting").get<Setting>());
    } else if (op == "release") {
      if (auto entry = held_.extract(gpu.uuid)) entry.mapped().restore();
    } else {
      throw bad_input("the guardian does not know the request '{}'", excerpt(op));
    }
    return Json::object();
  }

  void restore_all() {
    for (auto& [uuid, gpu] : held_) {
      try {
        gpu.restore();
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
  void hold(const Gpu& gpu, const Setting& found) {
    auto lock = GpuLock::take(state_folder(), gpu.uuid);
    if (!lock)
      throw device_error("{} is busy: another Wattune holds it. Wait for it, or choose another with --gpu",
                         gpu.label());
    held_.try_emplace(gpu.uuid, gpu, std::move(*lock), found);
  }

  static Json recover(const Gpu& gpu) {
    auto lock = GpuLock::take(state_folder(), gpu.uuid);
    const bool held = !lock;
    return {{"held", held}, {"restored", !held && HeldGpu(gpu, std::move(*lock), {}).recovered()}};
  }

  std::map<std::string, HeldGpu> held_;
  Job job_;
};

Json reply_to(Session& session, const std::string& request) {
  try {
    return session.answer(parse_json(request));
  } catch (const KnobUnsupported& error) {
    return {{"error", error.what()}, {"kind", "unsupported"}};
  } catch (const NotPermitted& error) {
    return {{"error", error.what()}, {"kind", "not_permitted"}};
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
    if (!wait_readable(client.descriptor(), 0.25)) continue;
    const auto request = client.receive();
    if (!request || !client.send(json_text(reply_to(session, *request)))) break;
  }
  session.restore_all();
  // Told to stop while the client lives, it leaves the job to the client.
  if (interrupt_signal() == 0) session.end_watched_job();
}

}  // namespace wattune
