#include "net/http.hpp"

#include <fcntl.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <cmath>
#include <thread>

#include "base/error.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using Outcome = const boost::system::error_code&;

// A client that connects and says nothing must not keep Prometheus out.
constexpr std::size_t kMostConnections = 64;
constexpr std::chrono::seconds kLongestConnection{5};
constexpr int kMostRedirects = 3;

Address split_host_and_port(std::string_view text, const std::string& usual_port) {
  const std::size_t colon = text.rfind(':');
  const bool has_port = colon != std::string_view::npos && !text.ends_with(']');
  Address address{std::string(has_port ? text.substr(0, colon) : text),
                  has_port ? std::string(text.substr(colon + 1)) : usual_port};
  if (address.host.starts_with('[') && address.host.ends_with(']'))
    address.host = address.host.substr(1, address.host.size() - 2);
  const bool is_whole = address.port.find_first_not_of("0123456789") == std::string::npos;
  if (const auto port = parse_number(address.port); !is_whole || !(port >= 1 && port <= 65535))
    throw bad_input("'{}' is not a port from 1 to 65535", excerpt(address.port));
  return address;
}

std::string host_and_port(const Address& address) {
  const bool is_ipv6 = address.host.find(':') != std::string::npos;
  return fmt::format("{}:{}", is_ipv6 ? "[" + address.host + "]" : address.host, address.port);
}

// The job must not inherit our sockets.
void keep_from_children(int socket) { fcntl(socket, F_SETFD, FD_CLOEXEC); }

}  // namespace

Address parse_url(const std::string& url) {
  const std::size_t scheme_end = url.find("://");
  const bool is_plain = scheme_end == std::string::npos || lowercase(url.substr(0, scheme_end)) == "http";
  const std::string rest = scheme_end == std::string::npos ? url : url.substr(scheme_end + 3);
  if (lowercase(url).starts_with("https://"))
    throw bad_input(
        "Wattune has no TLS, so it reads only plain HTTP. Name the server's own port behind the proxy, or tunnel to "
        "it");
  const std::size_t slash = std::min(rest.find('/'), rest.size());
  if (!is_plain || slash == 0 || printable(url) != url || rest.find_first_of(" @") != std::string::npos)
    throw bad_input("'{}' is not a plain HTTP address, such as http://127.0.0.1:8000/metrics",
                    excerpt(without_secrets(url)));
  Address address = split_host_and_port(rest.substr(0, slash), "80");
  address.path = slash + 1 < rest.size() ? rest.substr(slash) : "/metrics";
  return address;
}

Address parse_listen_address(const std::string& text) {
  Address address = split_host_and_port(text.find(':') == std::string::npos ? ":" + text : text, "");
  if (address.host.empty()) address.host = "127.0.0.1";
  return address;
}

std::string Address::url() const { return fmt::format("http://{}{}", host_and_port(*this), path); }

namespace {

using Deadline = std::chrono::steady_clock::time_point;

// The body is read only if the status is 200.
http::response<http::string_body> ask_once(const PageRequest& page, Deadline deadline) {
  const Address& address = page.address;
  const std::size_t most_bytes = page.most_bytes;
  asio::io_context context;
  tcp::socket socket(context);
  boost::beast::flat_buffer buffer;
  http::response_parser<http::string_body> parser;
  parser.body_limit(most_bytes);
  const std::string request = fmt::format(
      "GET {} HTTP/1.1\r\nHost: {}\r\nAccept: text/plain\r\nUser-Agent: wattune\r\n{}Connection: close\r\n\r\n",
      address.path, host_and_port(address),
      page.bearer_token.empty() ? "" : "Authorization: Bearer " + page.bearer_token + "\r\n");
  boost::system::error_code error;
  const auto done = [&](Outcome outcome, const auto& /*result*/) { error = outcome; };
  const auto wait = [&] {
    error = asio::error::timed_out;
    context.restart();
    context.run_for(deadline - std::chrono::steady_clock::now());
    if (error == http::error::body_limit) throw work_failed("the page is larger than {} MiB", most_bytes >> 20);
    if (error) throw work_failed("{}", error.message());
  };
  const auto endpoints = tcp::resolver(context).resolve(address.host, address.port, error);
  if (error) throw work_failed("{}", error.message());
  asio::async_connect(socket, endpoints, done);
  wait();
  asio::async_write(socket, asio::buffer(request), done);
  wait();
  // The header is read alone, since Beast would otherwise check only a chunked body against its limit.
  http::async_read_header(socket, buffer, parser, done);
  wait();
  if (parser.get().result_int() != 200) return parser.release();
  http::async_read(socket, buffer, parser, done);
  wait();
  return parser.release();
}

Address redirected(const PageRequest& request, const std::string& location) {
  const Address& from = request.address;
  Address to =
      parse_url(location.starts_with('/') && !location.starts_with("//") ? host_and_port(from) + location : location);
  if (to.host != from.host || (request.keeps_to_port && to.port != from.port))
    throw work_failed("it redirects to {}, which is another server", excerpt(host_and_port(to)));
  return to;
}

}  // namespace

std::string http_get(PageRequest request) {
  if (printable(request.bearer_token) != request.bearer_token) throw work_failed("the token has a control character");
  const Deadline deadline =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(std::lround(request.timeout_s * 1e3));
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    http::response<http::string_body> answer = ask_once(request, deadline);
    const unsigned status = answer.result_int();
    if (status == 200) return std::move(answer.body());
    if (status / 100 != 3 || answer.count(http::field::location) == 0)
      throw work_failed("the answer has status {}", status);
    request.address = redirected(request, std::string(answer[http::field::location]));
  }
  throw work_failed("it redirects more than {} times", kMostRedirects);
}

class PageServer::Listener {
 public:
  Listener(const Address& address, std::string content_type, std::function<std::string()> page)
      : acceptor_(context_, *tcp::resolver(context_).resolve(address.host, address.port).begin()),
        content_type_(std::move(content_type)),
        page_(std::move(page)) {
    keep_from_children(acceptor_.native_handle());
    accept();
    thread_ = std::thread([this] { context_.run(); });
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() {
    context_.stop();
    thread_.join();
  }

 private:
  struct Connection {
    tcp::socket socket;
    asio::steady_timer deadline;
    boost::beast::flat_buffer buffer;
    http::request<http::empty_body> request;
    std::string reply;
  };

  void accept() {
    acceptor_.async_accept([this](Outcome error, tcp::socket socket) {
      std::erase_if(open_, [](const auto& connection) { return connection.expired(); });
      if (open_.size() >= kMostConnections) close(open_.front());
      if (!error)
        answer(std::make_shared<Connection>(
            Connection{std::move(socket), asio::steady_timer(context_, kLongestConnection)}));
      accept();
    });
  }

  static void close(const std::weak_ptr<Connection>& connection) {
    boost::system::error_code ignored;
    if (const auto open = connection.lock()) open->socket.close(ignored);
  }

  void answer(const std::shared_ptr<Connection>& connection) {
    keep_from_children(connection->socket.native_handle());
    open_.push_back(connection);
    connection->deadline.async_wait([weak = open_.back()](Outcome /*error*/) { close(weak); });
    http::async_read(connection->socket, connection->buffer, connection->request,
                     [this, connection](Outcome error, std::size_t /*bytes*/) {
                       if (error) return;
                       const auto target = connection->request.target();
                       const bool is_known = connection->request.method() == http::verb::get &&
                                             target.substr(0, target.find('?')) == "/metrics";
                       const std::string body = is_known ? page_() : "There is only /metrics.\n";
                       connection->reply = fmt::format(
                           "HTTP/1.1 {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
                           is_known ? "200 OK" : "404 Not Found", content_type_, body.size(), body);
                       asio::async_write(connection->socket, asio::buffer(connection->reply),
                                         [connection](Outcome /*error*/, std::size_t /*bytes*/) {});
                     });
  }

  asio::io_context context_;
  tcp::acceptor acceptor_;
  std::string content_type_;
  std::function<std::string()> page_;
  std::vector<std::weak_ptr<Connection>> open_;
  std::thread thread_;
};

PageServer::PageServer(const Address& address, std::string content_type, std::function<std::string()> page) {
  try {
    listener_ = std::make_unique<Listener>(address, std::move(content_type), std::move(page));
  } catch (const boost::system::system_error& error) {
    throw work_failed("cannot listen on {}:{}: {}", address.host, address.port, error.code().message());
  }
}

PageServer::~PageServer() = default;

}  // namespace wattune
