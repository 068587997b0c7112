#include "os/helper_process.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "base/error.hpp"
#include "os/files.hpp"

namespace wattune {

HelperProcess::HelperProcess(const std::string& title, const std::vector<int>& kept,
                             const std::function<void(int socket)>& work) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw work_failed("cannot open a socket: {}", last_error());
  socket_ = Descriptor(ends[0]);
  const Descriptor its_end(ends[1]);
  std::vector<int> unwanted;
  for (const std::string& name : list_folder("/proc/self/fd")) unwanted.push_back(std::stoi(name));
  std::erase_if(unwanted, [&](int one) { return one == its_end.get() || std::ranges::count(kept, one) > 0; });
  const std::string name = title.substr(0, title.find(' '));
  const std::size_t command_line_size = read_small_file("/proc/self/cmdline").value_or("").size();

  // They are blocked before the fork, so that none runs our handlers in the helper.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  pid_ = fork();
  if (pid_ == 0) {
    close(socket_.get());
    for (const int descriptor : unwanted) close(descriptor);
    prctl(PR_SET_NAME, name.c_str());
    std::fill_n(program_invocation_name, command_line_size, '\0');
    if (command_line_size > 0) title.copy(program_invocation_name, command_line_size - 1);
    work(its_end.get());
    _exit(0);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (pid_ < 0) throw work_failed("cannot fork: {}", last_error());
}

void HelperProcess::end() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  pid_ = 0;
  socket_ = Descriptor();
}

}  // namespace wattune
