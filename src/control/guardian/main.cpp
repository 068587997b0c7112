// wattune-guardian: the one process that changes GPU knobs. It takes no arguments, prints the name of a socket,
// detaches, and serves the one client that connects as the user who started it.
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/log.hpp"
#include "control/guardian/server.hpp"
#include "control/protocol.hpp"
#include "device/selection.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "os/privilege.hpp"
#include "os/spawn.hpp"

namespace wattune {
namespace {

constexpr double kWaitForClientS = 10;

// The loader has already read the library path, so only starting again is rid of it.
void restart_without_users_environment(uid_t user) {
  std::string only_variable = fmt::format("SUDO_UID={}", user);
  if (environ[0] == only_variable && environ[1] == nullptr) return;
  std::string name = "wattune-guardian";
  const std::array<char*, 2> arguments{name.data(), nullptr};
  const std::array<char*, 2> variables{only_variable.data(), nullptr};
  execve(own_program().c_str(), arguments.data(), variables.data());
  throw work_failed("cannot restart: {}", last_error());
}

// Out of reach of the signals that go to the client's process group, its terminal or sudo.
void detach(int kept_descriptor) {
  Pipe detached = make_pipe();
  const pid_t child = fork();
  if (child < 0) throw work_failed("cannot fork: {}", last_error());
  if (child > 0) {
    detached.write = Descriptor();
    read_all(detached.read.get());
    _exit(0);
  }
  setsid();
  for (int stream = 0; stream <= 2; ++stream) dup2(null_device(), stream);
  detached = {};
  for (const std::string& name : list_folder("/proc/self/fd")) {
    const int inherited = std::stoi(name);
    if (inherited > 2 && inherited != kept_descriptor) close(inherited);
  }
}

// A process of its own does this, because a program that has started CUDA can no longer fork safely.
void keep_busy(const std::string& uuid) {
  if (sudo_user()) throw bad_input("through sudo it takes no arguments");
  const auto load = gpu_vendor().named({uuid}).gpus.at(0).device->make_load(Load::Kind::light);
  while (!wait_readable(STDIN_FILENO, 0)) {
    load->start();
    load->start();
    load->wait();
  }
}

void run() {
  const auto user = sudo_user();
  if (user) {
    if (chdir("/") != 0) throw work_failed("cannot leave the working folder: {}", last_error());
    restart_without_users_environment(*user);
  }
  umask(022);
  const std::string name = "wattune-guardian-" + random_token();
  Descriptor listener = listen_on(name);
  if (!listener) throw work_failed("cannot open a socket: {}", last_error());
  write_all(STDOUT_FILENO, fmt::format("{}{}\n", kGuardianGreeting, name));
  detach(listener.get());
  catch_interrupts();
  for (const double deadline_s = monotonic_s() + kWaitForClientS; monotonic_s() < deadline_s;) {
    const auto client = accept_from(listener, 1);
    if (!client || (client->peer().user != user.value_or(geteuid()) && client->peer().user != 0)) continue;
    listener = Descriptor();
    return serve(*client);
  }
}

}  // namespace
}  // namespace wattune

int main(int argc, char** argv) {
  try {
    if (argc == 3 && argv[1] == wattune::kKeepBusyArgument) {
      wattune::keep_busy(argv[2]);
      return 0;
    }
    if (argc > 1) throw wattune::bad_input("it takes no arguments; wattune starts it when needed");
    wattune::run();
    return 0;
  } catch (const std::exception& error) {
    wattune::write_log_line("wattune-guardian: ", error.what());
    return 1;
  }
}
