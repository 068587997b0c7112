#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/shared_options.hpp"
#include "device/knob_errors.hpp"
#include "device/rapl.hpp"
#include "doctor/device_report.hpp"
#include "os/privilege.hpp"

namespace wattune {
namespace {

Permission permission_for(const Gpu& gpu, bool test) {
  if (is_read_only()) return {false, "WATTUNE_READ_ONLY is set"};
  if (test) {
    try {
      const GpuHold hold({{gpu}}, {.force = true});
      return {true, "tested"};
    } catch (const NotPermitted& error) {
      return {false, error.what()};
    }
  }
  if (has_admin_capability() || GuardianClient::is_started_ahead()) return {true, "as root; --test confirms it"};
  return {std::nullopt, "it needs root, which Wattune asks sudo for; --test finds out"};
}

}  // namespace

int devices_command(Arguments& arguments) {
  std::string gpu;
  bool test = false;
  add_gpu_option(arguments, gpu);
  arguments.flag("--test", test, "Test whether you may change clocks, with a write that changes nothing");
  arguments.parse();

  const Selection selection = open_gpus(gpu);
  const std::vector<Gpu>& all = gpu_vendor().all().gpus;
  const Rapl& cpu = Rapl::instance();
  Json json{{"driver", name_json(all.empty() ? "" : all[0].driver)},
            {"devices", Json::array()},
            {"cpu_energy_domains", cpu.domain_names()}};
  std::string text = selection.gpus.empty() ? fmt::format("No GPU: {}\n", selection.why_none) : "";
  for (const Gpu& device : selection.gpus) {
    const Permission permission = permission_for(device, test);
    json["devices"].push_back(device_json(device, permission));
    text += device_text(device, permission) + "\n";
  }
  text += fmt::format("CPU energy: {}\n",
                      cpu.available() ? "RAPL " + join(cpu.domain_names(), ", ") : cpu.why_unavailable());
  arguments.json() ? print_json(json) : print(text);
  return 0;
}

}  // namespace wattune
