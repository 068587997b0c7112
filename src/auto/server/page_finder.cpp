#include "auto/server/page_finder.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

std::vector<TcpSocket> listening_sockets_of(pid_t pid) {
  std::vector<TcpSocket> sockets = sockets_of(pid);
  std::erase_if(sockets, [](const TcpSocket& socket) { return !socket.listens; });
  return sockets;
}

bool listens_everywhere(const TcpSocket& socket) { return socket.local.host == "0.0.0.0" || socket.local.host == "::"; }

Address address_of(const TcpSocket& socket, const char* path) {
  const std::string& host = socket.local.host;
  return {host == "0.0.0.0" ? "127.0.0.1" : host == "::" ? "::1" : host, std::to_string(socket.local.port), path};
}

std::optional<double> named_port(const ServerProgram& program, pid_t pid) {
  if (const auto text = option_in(command_of(pid), program.port_options)) return parse_number(*text);
  for (const std::string_view name : program.port_variables) {
    if (const auto text = variable_of(pid, name)) return parse_number(*text);
  }
  return std::nullopt;
}

// A launcher may leave the listening to one of its children.
std::optional<TcpSocket> socket_of_server(const ServerProgram& program, pid_t pid) {
  const auto named = named_port(program, pid);
  const auto is_its = [&](const TcpSocket& socket) { return socket.local.port == named.value_or(program.usual_port); };
  const std::vector<TcpSocket> own = listening_sockets_of(pid);
  if (const auto found = std::ranges::find_if(own, is_its); found != own.end()) return *found;
  for (const pid_t member : members_of({"", identify_process(pid).value_or(ProcessId{})})) {
    const std::vector<TcpSocket> sockets = listening_sockets_of(member);
    if (const auto found = std::ranges::find_if(sockets, is_its); found != sockets.end()) return *found;
  }
  // The port may stand in a file of options, or have been left to the system.
  const bool is_elsewhere = named == 0 || (!named && option_in(command_of(pid), {"--config"}));
  return is_elsewhere && own.size() == 1 ? std::optional(own.front()) : std::nullopt;
}

// It is sent only to the process that it was taken from.
std::string key_of_server(pid_t pid) {
  for (const char* name : {"WATTUNE_METRICS_TOKEN", "LLAMA_API_KEY"}) {
    if (auto key = variable_of(pid, name)) return *key;
  }
  const std::string keys = option_in(command_of(pid), {"--api-key"}).value_or("");
  return keys.substr(0, keys.find(','));
}

std::optional<FoundPage> named_page_in(const std::vector<pid_t>& lineage, const std::vector<Address>& named) {
  for (const pid_t pid : named.empty() ? std::vector<pid_t>{} : lineage) {
    for (const TcpSocket& socket : shares_network_with(pid) ? listening_sockets_of(pid) : std::vector<TcpSocket>{}) {
      const auto page = std::ranges::find_if(named, [&](const Address& address) {
        const bool is_loopback =
            address.host == "localhost" || address.host == "::1" || address.host.starts_with("127.");
        const bool is_its_host = address.host == socket.local.host || address.host == host_name() ||
                                 (is_loopback && (listens_everywhere(socket) || address.host == "localhost"));
        return is_its_host && address.port == std::to_string(socket.local.port);
      });
      if (page != named.end()) return FoundPage{*page, true, socket, {}, key_of_server(pid)};
    }
  }
  return std::nullopt;
}

// The flag says whether the page is that server's alone.
std::optional<std::pair<FoundPage, bool>> page_in(const std::vector<pid_t>& lineage,
                                                  const std::vector<Address>& named) {
  if (auto page = named_page_in(lineage, named)) return std::pair(*page, true);
  for (auto pid = lineage.begin(); pid != lineage.end(); ++pid) {
    const ServerProgram* program = server_started_by(command_of(*pid));
    if (program == nullptr) continue;
    const std::string_view sharer = program->shared_page_of;
    const auto front =
        std::find_if(pid, lineage.end(), [&](pid_t one) { return sharer.empty() || process_name(one) == sharer; });
    const auto socket = front == lineage.end() ? std::nullopt : socket_of_server(*program, *front);
    if (!socket) continue;
    const auto as_named = named_page_in({socket->pid}, named);
    return std::pair(
        as_named.value_or(FoundPage{address_of(*socket, program->path), false, socket, {}, key_of_server(*front)}),
        sharer.empty());
  }
  return std::nullopt;
}

}  // namespace

std::pair<const ServerProgram*, pid_t> server_among(const GpuProcesses& processes) {
  for (const std::vector<pid_t>& on_gpu : processes) {
    for (const pid_t worker : on_gpu) {
      for (const pid_t pid : own_lineage(worker)) {
        if (const ServerProgram* program = server_started_by(command_of(pid))) return {program, pid};
      }
    }
  }
  return {};
}

std::vector<FoundPage> own_pages(const GpuProcesses& processes, const std::vector<Address>& named) {
  std::vector<FoundPage> pages;
  for (std::size_t gpu = 0; gpu < processes.size(); ++gpu) {
    // A page cannot speak for a GPU on which something else of the job computes too.
    std::size_t owners = 0, place = 0;
    for (const pid_t worker : processes[gpu]) {
      const auto found = page_in(own_lineage(worker), named);
      if (!found) continue;
      const auto is_same = [&](const FoundPage& page) {
        return page.socket.value().name == found->first.socket.value().name;
      };
      place = std::ranges::find_if(pages, is_same) - pages.begin();
      if (place == pages.size()) pages.push_back(found->first);
      owners += found->second ? 1 : 0;
    }
    if (owners > 0 && owners == processes[gpu].size()) pages[place].own_gpus.push_back(gpu);
  }
  return pages;
}

}  // namespace wattune
