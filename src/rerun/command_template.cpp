#include "rerun/command_template.hpp"

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

// The value whose place starts at `at`. "${name}" is a shell's own.
const Setting::value_type* place_at(std::string_view text, std::size_t at, const Setting& values) {
  if (text[at] != '{' || (at > 0 && text[at - 1] == '$')) return nullptr;
  const std::size_t end = text.find_first_of("{}", at + 1);
  if (end == std::string_view::npos || text[end] != '}') return nullptr;
  const auto found = values.find(text.substr(at + 1, end - at - 1));
  return found == values.end() ? nullptr : &*found;
}

std::string filled_word(const std::string& word, const Setting& values) {
  std::string filled;
  for (std::size_t at = 0; at < word.size(); ++at) {
    const auto* place = place_at(word, at, values);
    filled += place != nullptr ? to_text(place->second) : std::string(1, word[at]);
    if (place != nullptr) at += place->first.size() + 1;
  }
  return filled;
}

// Any value that is not a plain word travels in a variable, which a shell expands but never parses.
Invocation filled_script(const std::string& script, const Setting& values) {
  Invocation result{{"/bin/sh", "-c", ""}};
  std::string& text = result.words.back();
  char quote = 0;
  for (std::size_t at = 0; at < script.size(); ++at) {
    if (const auto* place = place_at(script, at, values)) {
      at += place->first.size() + 1;
      const std::string value = to_text(place->second);
      if (shell_quote(value) == value && value.find('=') == std::string::npos) {
        text += value;
        continue;
      }
      const std::string variable = fmt::format("WATTUNE_VALUE_{}", result.variables.size() + 1);
      result.variables[variable] = value;
      const std::string leave_quote = quote == 0 ? "" : std::string(1, quote);
      text += fmt::format("{0}\"${{{1}}}\"{0}", leave_quote, variable);
      continue;
    }
    const char c = script[at];
    text += c;
    if (c == '\\' && quote != '\'' && at + 1 < script.size()) text += script[++at];
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) quote = quote == 0 ? c : '\0';
  }
  return result;
}

}  // namespace

CommandTemplate CommandTemplate::from_line(const std::string& line) {
  CommandTemplate result;
  char quote = 0;
  bool in_word = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (quote == 0 && std::string_view("|&;<>`$").find(c) != std::string_view::npos) {
      throw bad_input("'{}' has {}, which needs --shell; put it in quotes if it is plain text",
                      excerpt(without_secrets(line)), c);
    }
    if (!std::exchange(in_word, true)) result.words.emplace_back();
    const bool escapes = c == '\\' && at + 1 < line.size() &&
                         (quote == 0 || (quote == '"' && (line[at + 1] == '"' || line[at + 1] == '\\')));
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else {
      result.words.back() += escapes ? line[++at] : c;
    }
  }
  if (quote != 0) throw bad_input("a quote is never closed in '{}'", excerpt(without_secrets(line)));
  if (result.words.empty()) throw bad_input("a command is empty");
  if (const std::string& program = result.words[0]; program.find('=') < program.find('/')) {
    throw bad_input("'{}' starts by setting a variable; use --env or --shell", excerpt(without_secrets(line)));
  }
  return result;
}

bool CommandTemplate::mentions(const std::string& name) const {
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return word.find('{' + name + '}') != std::string::npos; });
}

Invocation CommandTemplate::with(const Setting& values) const {
  if (is_script) return filled_script(words.at(0), values);
  Invocation result;
  for (const std::string& word : words) result.words.push_back(filled_word(word, values));
  return result;
}

}  // namespace wattune
