#include <fcntl.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "cli/output.hpp"
#include "control/guardian_client.hpp"
#include "device/rapl.hpp"
#include "os/interrupt.hpp"
#include "os/output_queue.hpp"
#include "os/privilege.hpp"
#include "rerun/kernel_runner.hpp"

namespace wattune {
namespace {

// A file that we open must never take the place of a standard stream that the caller closed.
void fill_closed_streams() {
  for (int stream = 0; stream <= 2; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

// Under `sudo wattune`, only the guardian and the open RAPL counters keep root.
void give_up_sudo() {
  const auto user = sudo_user();
  if (!user) return;
  Rapl::instance();
  GuardianClient::start_ahead();
  become_user(*user);
}

int dispatch(const Words& words) {
  if (words.empty()) throw bad_input("a command is missing\n\n{}", trim(overview_help()));
  if (words[0] == "help" && words.size() > 1) return dispatch({words[1], "--help"});
  if (words[0] == kKernelWorker) return kernel_worker_main({words.begin() + 1, words.end()});
  for (const CommandInfo& command : commands()) {
    if (words[0] != command.name) continue;
    Arguments arguments(command, {words.begin() + 1, words.end()});
    return command.run(arguments);
  }
  const bool wants_help = words[0] == "--help" || words[0] == "-h" || words[0] == "help";
  if (!wants_help && words[0] != "--version")
    throw bad_input("there is no command '{}'; see `wattune --help`", excerpt(words[0]));
  print(wants_help ? overview_help() : "wattune " WATTUNE_VERSION "\n");
  return 0;
}

int run_to_status(const Words& words) {
  try {
    fill_closed_streams();
    give_up_sudo();
    return dispatch(words);
  } catch (const HelpShown&) {
    return 0;
  } catch (const Interrupted& interrupted) {
    write_log_line("wattune: ", "interrupted");
    wait_for_queued_output();
    die_of(interrupted.signal());
  } catch (const std::exception& error) {
    write_log_line("wattune: ", error.what());
    const auto* ours = dynamic_cast<const Error*>(&error);
    return static_cast<int>(ours != nullptr ? ours->fault() : Fault::work_failed);
  }
}

}  // namespace
}  // namespace wattune

int main(int argc, char** argv) {
  const int status = wattune::run_to_status({argv + 1, argv + argc});
  wattune::wait_for_queued_output();
  return status;
}
