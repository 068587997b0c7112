// Finds the pages of the servers that compute on some GPUs. It only reads /proc, and connects to nothing.
#pragma once

#include "auto/server/server_programs.hpp"
#include "net/http.hpp"
#include "os/job.hpp"
#include "os/sockets.hpp"

namespace wattune {

// For each of a job's GPUs.
using GpuProcesses = std::vector<std::vector<pid_t>>;

struct FoundPage {
  Address address;
  bool was_named = false;
  // These two are missing where nothing shows who is behind a named page.
  std::optional<TcpSocket> socket;
  std::vector<std::size_t> own_gpus;
  std::string token;
};

// The first server among these processes and their ancestors, with its process. Null if there is none.
std::pair<const ServerProgram*, pid_t> server_among(const GpuProcesses& processes);

// The pages that these processes' servers listen on by now. A stray request can crash a rendezvous, so no other port
// of theirs is ever given, unless the user has named it.
std::vector<FoundPage> own_pages(const GpuProcesses& processes, const std::vector<Address>& named);

}  // namespace wattune
