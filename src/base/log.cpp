#include "base/log.hpp"

#include <atomic>
#include <cstdio>

#include "base/text.hpp"

namespace wattune {
namespace {

// A sink is never freed, since another thread may be calling it. A program sets one once or twice. Each points to the
// one before, so that a leak checker sees them as kept.
struct KeptSink {
  MessageSink call;
  const KeptSink* earlier;
};
std::atomic<const KeptSink*> message_sink = nullptr;
std::atomic<void (*)(const std::string&)> log_writer = nullptr;
thread_local MessageSink thread_message_sink;

}  // namespace

void set_message_sink(MessageSink sink) { message_sink = new KeptSink{std::move(sink), message_sink}; }

void set_thread_message_sink(MessageSink sink) { thread_message_sink = std::move(sink); }

void log_message(bool is_warning, const std::string& text) {
  thread_message_sink ? thread_message_sink(is_warning, text) : log_for_all_threads(is_warning, text);
}

void log_for_all_threads(bool is_warning, const std::string& text) {
  const KeptSink* sink = message_sink;
  sink != nullptr && sink->call ? sink->call(is_warning, text) : write_log_line(is_warning ? "warning: " : "", text);
}

void set_log_writer(void (*write)(const std::string&)) { log_writer = write; }

void write_log_line(std::string_view prefix, std::string_view text) {
  std::string line(prefix);
  for (const std::string_view part : split(text, '\n')) line += printable(part) + '\n';
  if (const auto write = log_writer.load()) return write(line);
  // A closed terminal must not stop the GPU from being restored, so a failed write is ignored.
  std::fputs(line.c_str(), stderr);
}

}  // namespace wattune
