// Just enough HTTP to read one page and to serve one.
#pragma once

#include <functional>
#include <memory>
#include <string>

namespace wattune {

struct Address {
  std::string host, port, path;
};

// "http://HOST[:PORT][/PATH]". Throws bad_input for anything else.
Address parse_url(const std::string& url);
// "HOST:PORT", or "PORT" or ":PORT" for the loopback interface.
Address parse_listen_address(const std::string& text);

// Throws work_failed unless the whole page comes with status 200, in time and within the size. It uses no proxy and
// follows no redirect.
std::string http_get(const Address& address, double timeout_s, std::size_t most_bytes);

// Serves one page at /metrics, from a thread of its own, for as long as it lives.
class PageServer {
 public:
  PageServer(const Address& address, std::string content_type, std::function<std::string()> page);
  PageServer(const PageServer&) = delete;
  PageServer& operator=(const PageServer&) = delete;
  ~PageServer();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace wattune
