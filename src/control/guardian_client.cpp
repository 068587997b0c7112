#include "control/guardian_client.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/json.hpp"
#include "device/knob_errors.hpp"
#include "os/host.hpp"
#include "os/spawn.hpp"

namespace wattune {
namespace {

std::optional<GuardianClient> started_ahead;

// An administrator allows the system's guardian in sudoers, not the copy in a user's Python environment.
std::string guardian_for_sudo() {
  std::string own = GuardianClient::program();
  for (const std::string& path :
       {own, std::string("/usr/local/bin/wattune-guardian"), std::string("/usr/bin/wattune-guardian")}) {
    if (struct stat file{}; stat(path.c_str(), &file) == 0 && file.st_uid == 0) return path;
  }
  return own;
}

Captured launch(GuardianClient::Launch how) {
  if (how == GuardianClient::Launch::direct) return capture({GuardianClient::program()});
  const std::string program = guardian_for_sudo();
  try {
    if (how == GuardianClient::Launch::sudo_without_prompt) return capture({"sudo", "-n", "--", program});
    return capture({"sudo", "-p", "[sudo] password for %p, to let Wattune change GPU clocks: ", "--", program});
  } catch (const Error& error) {
    return {false, error.what()};
  }
}

}  // namespace

std::string GuardianClient::program() {
  // This code is in a program beside the guardian, in the Python package, or in a library below the same prefix.
  Dl_info self{};
  link_map* loaded = nullptr;
  dladdr1(&started_ahead, &self, reinterpret_cast<void**>(&loaded), RTLD_DL_LINKMAP);
  const bool is_library = loaded != nullptr && loaded->l_name[0] != '\0';
  const auto folder =
      (is_library ? std::filesystem::weakly_canonical(loaded->l_name) : std::filesystem::path(own_program()))
          .parent_path();
  for (const char* place : {"", "../bin", "../../bin"}) {
    std::string path = (folder / place / "wattune-guardian").lexically_normal();
    if (access(path.c_str(), X_OK) == 0) return path;
    if (!is_library) break;
  }
  throw device_error("wattune-guardian is missing; it must stay where it was installed, near {}", folder.string());
}

GuardianClient GuardianClient::start(Launch how) {
  refuse_if_read_only();
  if (started_ahead) return *std::exchange(started_ahead, std::nullopt);
  const std::string output = launch(how).output;
  const std::size_t greeting = output.find(kGuardianGreeting);
  if (greeting == std::string::npos && how == Launch::direct) {
    throw device_error("the guardian did not start: {}", trim(output));
  }
  if (greeting == std::string::npos) {
    throw NotPermitted(fmt::format(
        "no permission to change GPU clocks: that needs root, and sudo did not give it ({}).\nRun as root, or ask an "
        "administrator to install Wattune and allow `sudo {}` (see docs/permissions.md)",
        trim(output), guardian_for_sudo()));
  }
  const std::string_view name =
      trim(split(std::string_view(output).substr(greeting + kGuardianGreeting.size()), '\n')[0]);
  auto channel = Channel::connect_to(std::string(name));
  if (!channel || channel->peer().user != (how == Launch::direct ? geteuid() : 0)) {
    throw device_error("cannot reach the guardian that was just started");
  }
  return GuardianClient(std::move(*channel));
}

void GuardianClient::start_ahead() {
  if (!is_read_only()) started_ahead = start(Launch::direct);
}

bool GuardianClient::is_started_ahead() { return started_ahead.has_value(); }

Json GuardianClient::request(const Json& message) const {
  const auto text = channel_.send(json_text(message)) ? channel_.receive() : std::nullopt;
  if (!text) throw device_error("the guardian has died");
  Json reply = parse_json(*text);
  if (!reply.contains("error")) return reply;
  const std::string cause = reply["error"];
  if (reply["kind"] == "unsupported") throw KnobUnsupported(cause);
  if (reply["kind"] == "not_permitted") throw NotPermitted(cause);
  throw Error(reply["fault"].get<Fault>(), cause);
}

// It never speaks unasked, so anything to read is its end.
bool GuardianClient::alive() const { return !wait_readable(channel_.descriptor(), 0); }

}  // namespace wattune
