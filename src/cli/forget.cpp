#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/shared_options.hpp"
#include "store/store.hpp"

namespace wattune {

int forget_command(Arguments& arguments) {
  std::string name, gpu, device;
  add_name_option(arguments, name);
  arguments.text("--gpu", "GPU", gpu, "Only the setting for this GPU's model");
  arguments.text("--device", "NAME", device, "Only the setting for this device, as `wattune list` names it");
  const Words command = arguments.parse_with_command(false);
  if (name.empty() && command.empty()) throw bad_input("say which job: --name NAME, or its command after --");
  if (!gpu.empty()) device = device_name_of(select_gpus(gpu).gpus);

  Store store;
  const JobKey job = job_key(name, command);
  std::vector<Best> bests = store.bests(job);
  std::erase_if(bests, [&](const Best& best) { return !device.empty() && best.device != device; });
  if (bests.empty())
    throw bad_input("no setting is stored for {}; `wattune list` shows those that are", job.workload());
  std::string text;
  for (const Best& best : bests) {
    store.forget(best);
    text += printable(fmt::format("Forgot the setting for {} on {}. Its measurements are kept.", job.workload(),
                                  best.device)) +
            "\n";
  }
  arguments.json() ? print_json({{"forgotten", bests}}) : print(text);
  return 0;
}

}  // namespace wattune
