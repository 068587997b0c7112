#include "control/own_load.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "control/guardian_places.hpp"
#include "control/protocol.hpp"
#include "device/selection.hpp"

namespace wattune {
namespace {

constexpr double kTimeToEndS = 2;

}  // namespace

// The helper ends when its input does, so it cannot outlive this process. Its output only shows that it has ended.
OwnLoad::OwnLoad(const Gpu& gpu) {
  Pipe input = make_pipe(), output = make_pipe();
  pid_ = spawn({own_guardian(), std::string(kKeepBusyArgument), gpu.uuid}, variables_for(gpu),
               {input.read.get(), output.write.get(), null_device()})
             .pid;
  input_ = std::move(input.write);
  output_ = std::move(output.read);
}

OwnLoad::~OwnLoad() {
  input_ = Descriptor();
  if (!wait_readable(output_.get(), kTimeToEndS)) kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

}  // namespace wattune
