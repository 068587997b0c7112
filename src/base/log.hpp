#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace wattune {

void write_log_line(std::string_view prefix, std::string_view text);
// What writes those lines, in place of a plain write to standard error.
void set_log_writer(void (*write)(const std::string& lines));

// Where `note` and `warn` go instead of standard error. An empty one brings that back.
using MessageSink = std::function<void(bool is_warning, const std::string& text)>;
void set_message_sink(MessageSink sink);
// The same for this thread's messages alone. It comes first.
void set_thread_message_sink(MessageSink sink);
void log_message(bool is_warning, const std::string& text);
// For a thread's sink that passes a message on.
void log_for_all_threads(bool is_warning, const std::string& text);

// Progress, on standard error.
template <class... Args>
void note(fmt::format_string<Args...> format, Args&&... args) {
  log_message(false, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  log_message(true, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace wattune
