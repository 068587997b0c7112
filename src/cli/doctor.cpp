#include "base/json.hpp"
#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/shared_options.hpp"
#include "doctor/checkup_report.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"

namespace wattune {

int doctor_command(Arguments& arguments) {
  std::string gpu, record_path;
  bool with_load = false;
  add_gpu_option(arguments, gpu);
  arguments.flag("--load", with_load, "Also load each free GPU for about 20 s, and measure how its sensors behave");
  arguments.text("--record", "FILE", record_path, "Save every driver call and its answer, to attach to a bug report");
  arguments.parse();
  check_destination(record_path);

  if (!record_path.empty()) gpu_vendor().start_recording();
  // Unlike other commands, this one does not restore what a killed run left behind. It only says so.
  Selection selection = select_gpus(gpu);
  apply_calibrations(selection.gpus);
  catch_interrupts();
  if (with_load && !selection.gpus.empty()) note("Loading each free GPU for about 20 s. No setting is changed.");
  const Checkup checkup = check_up(selection, with_load);
  throw_if_interrupted();
  arguments.json() ? print_json(checkup_json(checkup)) : print(checkup_text(checkup));
  if (!record_path.empty()) write_file(record_path, gpu_vendor().recording());
  return 0;
}

}  // namespace wattune
