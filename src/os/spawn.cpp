#include "os/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/descriptor.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

std::vector<char*> pointers_to(const Words& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  return pointers;
}

}  // namespace

int null_device() {
  static const Descriptor device(open("/dev/null", O_RDWR | O_CLOEXEC));
  return device.get();
}

Spawned spawn(const Words& words, const Variables& variables, const Streams& streams) {
  if (words.empty()) throw bad_input("the command is empty");
  std::vector<char*> arguments = pointers_to(words);
  arguments.push_back(nullptr);

  Words assignments;
  for (const auto& [name, value] : variables) assignments.push_back(fmt::format("{}={}", name, value));
  std::vector<char*> entries = pointers_to(assignments);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!variables.contains(std::string(text.substr(0, text.find('='))))) entries.push_back(*entry);
  }
  entries.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [from, to] : {std::pair{streams.in, 0}, {streams.out, 1}, {streams.err, 2}}) {
    if (from != to) posix_spawn_file_actions_adddup2(&actions, from, to);
  }
  Spawned child{0, monotonic_s()};
  const auto start = [&] {
    return posix_spawnp(&child.pid, arguments[0], &actions, nullptr, arguments.data(), entries.data());
  };
  int failure = start();
  // The shell finds the file again, and tells a script from a program for another machine.
  if (failure == ENOEXEC) {
    const Words shell{"/bin/sh", "-c", R"(exec "$0" "$@")"};
    const std::vector<char*> before = pointers_to(shell);
    arguments.insert(arguments.begin(), before.begin(), before.end());
    failure = start();
  }
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    errno = failure;
    const std::string cause = failure == ENOENT ? "no such command" : last_error();
    throw CannotRun(failure == ENOENT ? Fault::not_found : Fault::not_runnable,
                    fmt::format("cannot run {}: {}", shell_line({words[0]}), cause));
  }
  return child;
}

Captured capture(const Words& words) {
  Pipe pipe = make_pipe();
  const pid_t pid = spawn(words, {}, {null_device(), pipe.write.get(), pipe.write.get()}).pid;
  pipe.write = Descriptor();
  std::string output = read_all(pipe.read.get());
  // Where the host program ignores SIGCHLD there is no status to collect, and the output has to speak.
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  return {status == 0, std::move(output)};
}

}  // namespace wattune
