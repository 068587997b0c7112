// Just enough HTTP to read one page and to serve one.
#pragma once

#include <functional>
#include <memory>
#include <string>

namespace wattune {

struct Address {
  std::string host, port, path;

  std::string url() const;
  bool operator==(const Address&) const = default;
};

// "http://HOST[:PORT][/PATH]". Throws bad_input for anything else.
Address parse_url(const std::string& url);
// "HOST:PORT", or "PORT" or ":PORT" for the loopback interface.
Address parse_listen_address(const std::string& text);

// How a page is asked for.
struct PageRequest {
  Address address;
  double timeout_s = 0;
  std::size_t most_bytes = 0;
  std::string bearer_token;    // none if empty
  bool keeps_to_port = false;  // a redirect may change only the path
};

// Throws work_failed unless the whole page comes with status 200, in time and within the size. It uses no proxy, and
// follows a few redirects, but never to another host.
std::string http_get(PageRequest request);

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
