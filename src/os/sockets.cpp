#include "os/sockets.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/error.hpp"
#include "os/descriptor.hpp"
#include "os/job.hpp"

namespace wattune {
namespace {

std::string link_target(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::read_symlink(path, ignored);
}

// The kernel writes an address as 32-bit words in this machine's byte order, and then the port, all in hexadecimal.
Endpoint endpoint_in(const std::string& text) {
  const std::size_t colon = text.find(':');
  std::array<std::uint32_t, 4> words{};
  for (std::size_t word = 0; word < colon / 8; ++word)
    words.at(word) = std::stoul(text.substr(8 * word, 8), nullptr, 16);
  const bool is_mapped = colon > 8 && words[0] == 0 && words[1] == 0 && words[2] == htonl(0xffff);
  std::array<char, INET6_ADDRSTRLEN> host{};
  inet_ntop(colon > 8 && !is_mapped ? AF_INET6 : AF_INET, &words[is_mapped ? 3 : 0], host.data(), host.size());
  return {host.data(), static_cast<unsigned>(std::stoul(text.substr(colon + 1), nullptr, 16))};
}

std::string network_of(const std::string& process) { return link_target(fmt::format("/proc/{}/ns/net", process)); }

}  // namespace

bool TcpSocket::is_still_open() const { return link_target(fmt::format("/proc/{}/fd/{}", pid, descriptor)) == name; }

std::vector<TcpSocket> sockets_of(pid_t pid) {
  std::map<std::string, std::string> descriptors;
  for (const auto& [number, target] : open_files_of(pid)) {
    if (target.starts_with("socket:")) descriptors[target] = number;
  }
  std::vector<TcpSocket> sockets;
  if (descriptors.empty()) return sockets;
  for (const char* table : {"tcp", "tcp6"}) {
    std::ifstream file(fmt::format("/proc/{}/net/{}", pid, table));
    for (std::string line; std::getline(file, line);) {
      std::istringstream words(line);
      std::array<std::string, 10> fields;
      for (std::string& field : fields) words >> field;
      constexpr std::size_t kLocal = 1, kRemote = 2, kState = 3, kInode = 9;
      const auto found = descriptors.find(fmt::format("socket:[{}]", fields[kInode]));
      const bool listens = fields[kState] == "0A", is_connected = fields[kState] == "01";
      if (found == descriptors.end() || !(listens || is_connected)) continue;
      sockets.push_back(
          {endpoint_in(fields[kLocal]), endpoint_in(fields[kRemote]), listens, pid, found->second, found->first});
    }
  }
  return sockets;
}

bool shares_network_with(pid_t pid) { return network_of(std::to_string(pid)) == network_of("self"); }

void enter_network_of(pid_t pid) {
  if (network_of(std::to_string(pid)) == network_of("thread-self")) return;
  const Descriptor network(open(fmt::format("/proc/{}/ns/net", pid).c_str(), O_RDONLY | O_CLOEXEC));
  if (!network || setns(network.get(), CLONE_NEWNET) != 0)
    throw work_failed("its network namespace cannot be entered: {}", last_error());
}

}  // namespace wattune
