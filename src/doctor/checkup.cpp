#include "doctor/checkup.hpp"

#include <unistd.h>

#include <cmath>
#include <future>

#include "base/units.hpp"
#include "control/guardian_client.hpp"
#include "control/guardian_places.hpp"
#include "control/journal.hpp"
#include "control/ownership.hpp"
#include "device/knob_errors.hpp"
#include "device/rapl.hpp"
#include "device/selection.hpp"
#include "os/container.hpp"
#include "os/host.hpp"
#include "os/privilege.hpp"
#include "profile/sensor_text.hpp"

namespace wattune {
namespace {

using Grade = Finding::Grade;

constexpr double kSensorsAgreeWithin = 0.05, kPeriodAgreesWithin = 0.2;

Finding check_permission() {
  const char* topic = "permission";
  if (is_read_only())
    return {Grade::problem, topic, "WATTUNE_READ_ONLY forbids every change", "Unset it to tune. Measuring works."};
  const char* to_test = "`wattune devices --test` finds out, with a write that changes nothing.";
  if (has_admin_capability() || GuardianClient::is_started_ahead())
    return {Grade::unknown, topic, "root may normally set clocks", to_test};
  if (geteuid() == 0) {
    return {Grade::problem, topic, "this is root without CAP_SYS_ADMIN, which the driver asks for",
            "Start the container with --cap-add SYS_ADMIN."};
  }
  return {Grade::unknown, topic, "setting clocks needs root, which Wattune asks sudo for",
          fmt::format("{}\nIf you may not use sudo, send this to an administrator:\n{}", to_test, sudo_remedy())};
}

Finding check_journal() {
  const std::string folder = state_folder();
  for (const std::string& place : {folder, std::string(kSystemStateFolder)}) {
    const JournalFolder journal(place);
    for (const std::string& uuid : journal.gpus()) {
      const auto entry = journal.read(uuid);
      if (!entry || entry->boot != boot_id() || is_running(entry->guardian)) continue;
      return {Grade::problem, "restoring", fmt::format("a killed run has left {} changed", uuid),
              "`wattune restore` puts it back."};
    }
  }
  if (outlasts_container(folder)) return {Grade::good, "restoring", "changes are journalled before they are made"};
  return {Grade::problem, "restoring", "the journal would vanish with this container",
          fmt::format("Mount the host's folder: -v {0}:{0}", kSystemStateFolder)};
}

Finding check_cpu_energy() {
  const Rapl& cpu = Rapl::instance();
  if (cpu.available()) return {Grade::good, "CPU energy", "RAPL " + join(cpu.domain_names(), ", ")};
  return {Grade::unknown, "CPU energy", cpu.why_unavailable(), "Tuning does not need it."};
}

std::vector<Finding> check_machine(const Selection& selection) {
  std::vector<Finding> findings;
  if (selection.gpus.empty()) {
    findings.push_back({Grade::problem, "GPU", selection.why_none,
                        "Check that the driver is installed. In a container, pass the GPUs in, as with --gpus all."});
  } else {
    std::set<std::string> drivers;
    for (const Gpu& gpu : selection.gpus) drivers.insert(gpu.driver);
    findings.push_back({Grade::good, "driver", join({drivers.begin(), drivers.end()}, ", ")});
  }
  for (const auto check : {check_permission, check_journal, check_cpu_energy}) {
    try {
      findings.push_back(check());
    } catch (const Error& error) {
      findings.push_back({Grade::problem, "set-up", error.what()});
    }
  }
  for (const OptionalPart& part : gpu_vendor().optional_parts()) {
    findings.push_back(part.problem.empty() ? Finding{Grade::good, part.name, "found"}
                                            : Finding{Grade::unknown, part.name, part.problem,
                                                      fmt::format("It is needed only for {}.", part.needed_for)});
  }
  return findings;
}

Finding check_sensors(const Gpu& gpu) {
  if (!gpu.sensors.has_power && !gpu.sensors.has_counter) {
    return {Grade::problem, "energy", "it has no power sensor",
            "Times can still be measured, and tuned with --objective time."};
  }
  const auto watts = gpu.device->poll({.instant = true}).instant_w, limit_w = gpu.device->power_limit_w();
  if (limit_w && watts > 2 * *limit_w) {
    return {Grade::problem, "energy",
            fmt::format("it shows {} under a limit of {}", power_text(watts), power_text(limit_w)),
            "Wattune leaves such readings out. A newer driver or firmware may fix them."};
  }
  return {Grade::good, "energy", sensors_text(gpu.sensors)};
}

Finding check_knobs(const Gpu& gpu) {
  const Knobs knobs = gpu.device->knobs();
  std::vector<std::string> ranges;
  if (const auto clocks = knobs.clocks(kCoreMhz); clocks.size() > 1)
    ranges.push_back(fmt::format("core clock {} to {} MHz", clocks.front(), clocks.back()));
  if (const auto& limit = knobs.power_limit; limit && limit->min_w < limit->max_w)
    ranges.push_back(fmt::format("power limit {} to {} W, now {}", limit->min_w, limit->max_w, limit->set_w));
  if (!ranges.empty()) return {Grade::good, "knobs", join(ranges, "; ")};
  return {Grade::problem, "knobs", "it lists no clock or power limit that can be set",
          "On a virtual GPU, only the host can set them."};
}

Finding check_users(const Gpu& gpu, const std::map<std::string, std::string>& rivals) {
  const char* remedy = "A setting slows everything on the GPU. Choose another with --gpu, or add --force.";
  if (const auto feature = gpu.device->partitioning())
    return {Grade::problem, "sharing", fmt::format("it is split by {}", *feature), remedy};
  if (rivals.contains(gpu.uuid)) return {Grade::problem, "sharing", rivals.at(gpu.uuid), remedy};
  if (gpu.device->processes()) return {Grade::good, "sharing", "nobody is computing on it"};
  return {Grade::unknown, "sharing", "the driver gives no list of its processes",
          "Wattune goes by the utilisation instead."};
}

void judge_load_test(const LoadTest& test, GpuCheckup& checkup) {
  std::vector<Finding>& findings = checkup.findings;
  const Sensors& sensors = checkup.gpu.sensors;
  if (sensors.has_power && !test.power_period_s) {
    findings.push_back({Grade::problem, "power reading", "it did not follow the load",
                        sensors.has_counter ? "Wattune uses the energy counter." : "No energy can be measured."});
    checkup.can_measure = test.counter_period_s.has_value();
  } else if (test.power_period_s &&
             std::abs(*test.power_period_s / sensors.timing.period_s - 1) > kPeriodAgreesWithin) {
    findings.push_back({Grade::problem, "power reading",
                        fmt::format("it updates every {}, not every {} as assumed", duration_text(test.power_period_s),
                                    duration_text(sensors.timing.period_s)),
                        "`wattune calibrate` measures and stores its timing."});
  }
  if (test.agreements.empty() || !test.power_period_s) return;
  const auto unread = test.agreements.front().ratio, often_read = test.agreements.back().ratio;
  if (!unread || std::abs(*unread - 1) > kSensorsAgreeWithin) {
    findings.push_back(
        {Grade::problem, "counter",
         unread ? fmt::format("it shows {} of the integrated power", percent_text(unread)) : "it is stuck",
         "Wattune integrates the power instead. Another program that polls the counter can cause this."});
  } else if (often_read < *unread - kSensorsAgreeWithin) {
    findings.push_back({Grade::problem, "counter", "it loses energy when it is read often",
                        "Wattune reads it only at a run's ends. Do not poll it with another tool meanwhile."});
  } else {
    findings.push_back({Grade::good, "counter", "it agrees with the power at every polling rate"});
  }
}

}  // namespace

Checkup check_up(const Selection& selection, bool with_load) {
  Checkup checkup{check_machine(selection)};
  const auto rivals = find_rivals(selection.gpus, std::nullopt, real_clock());
  for (const Gpu& gpu : selection.gpus) {
    const Finding knobs = check_knobs(gpu);
    const bool cannot_tune = is_read_only() || knobs.grade == Grade::problem;
    checkup.gpus.push_back({gpu,
                            gpu.sensors.has_power || gpu.sensors.has_counter,
                            cannot_tune ? std::optional(false) : std::nullopt,
                            {check_sensors(gpu), knobs, check_users(gpu, rivals)}});
    for (const auto& [topic, text, remedy] : gpu.device->notes())
      checkup.gpus.back().findings.push_back({Grade::unknown, topic, text, remedy});
  }
  std::map<GpuCheckup*, std::future<LoadTest>> tests;
  for (GpuCheckup& one : checkup.gpus) {
    if (with_load && rivals.contains(one.gpu.uuid)) {
      one.findings.push_back({Grade::unknown, "load test", "skipped, so as not to disturb the other job"});
    } else if (with_load) {
      tests[&one] = std::async(std::launch::async, [&one] { return test_with_load(one.gpu); });
    }
  }
  for (auto& [one, test] : tests) {
    try {
      judge_load_test(one->load.emplace(test.get()), *one);
    } catch (const Error& error) {
      one->findings.push_back({Grade::problem, "load test", error.what()});
    }
  }
  return checkup;
}

}  // namespace wattune
