#include "control/guardian_client.hpp"

#include <unistd.h>

#include "base/json.hpp"
#include "control/guardian_places.hpp"
#include "control/protocol.hpp"
#include "device/knob_errors.hpp"
#include "os/spawn.hpp"

namespace wattune {
namespace {

std::optional<GuardianClient> started_ahead;

std::string output_of(const Words& words) {
  try {
    return capture(words).output;
  } catch (const Error& error) {
    return error.what();
  }
}

bool greets(const std::string& output) { return output.find(kGuardianGreeting) != std::string::npos; }

// Any guardian names itself first, whatever its protocol.
bool is_other_protocol(const std::string& output) {
  return !greets(output) && trim(output).starts_with(fmt::format("{} ", kGuardianName));
}

// The administrator's rule names one copy of the guardian, and only trying tells which.
std::string start_through_sudo(bool may_prompt) {
  std::vector<std::string> usable;
  std::string refusal, outdated;
  for (const std::string& program : guardians_for_sudo()) {
    std::string output = output_of({"sudo", "-n", "--", program});
    if (greets(output)) return output;
    if (is_other_protocol(output)) {
      outdated = program;
    } else {
      usable.push_back(program);
      refusal = output;
    }
  }
  if (may_prompt && !usable.empty()) {
    const char* prompt = "[sudo] password for %p, to let Wattune change GPU clocks: ";
    // The system's copy may be too old as well, which shows only now that sudo has the password.
    for (const std::string& program : usable) {
      refusal = output_of({"sudo", "-p", prompt, "--", program});
      if (greets(refusal)) return refusal;
      if (!is_other_protocol(refusal)) break;
      outdated = program;
    }
  }
  if (!outdated.empty()) {
    throw NotPermitted(fmt::format(
        "no permission to change GPU clocks: sudo allows {}, which speaks another protocol than this Wattune. Ask an "
        "administrator to replace it with {}, as `wattune allow` does",
        outdated, own_guardian()));
  }
  throw NotPermitted(fmt::format(
      "no permission to change GPU clocks: that needs root, and sudo did not give it ({}).\nRun as root, or ask an "
      "administrator for this:\n{}",
      trim(refusal), sudo_remedy()));
}

}  // namespace

GuardianClient GuardianClient::start(Launch how) {
  refuse_if_read_only();
  if (started_ahead) return *std::exchange(started_ahead, std::nullopt);
  const std::string output =
      how == Launch::direct ? capture({own_guardian()}).output : start_through_sudo(how == Launch::sudo);
  if (!greets(output)) throw device_error("the guardian did not start: {}", trim(output));
  const std::size_t name_start = output.find(kGuardianGreeting) + kGuardianGreeting.size();
  auto channel = Channel::connect_to(std::string(trim(split(std::string_view(output).substr(name_start), '\n')[0])));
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
  if (reply["kind"] == "busy") throw GpuBusy(cause);
  throw Error(reply["fault"].get<Fault>(), cause);
}

// It never speaks unasked, so anything to read is its end.
bool GuardianClient::alive() const { return !wait_readable(channel_.descriptor(), 0); }

}  // namespace wattune
