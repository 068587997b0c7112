#include "text/toml.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

constexpr std::size_t kLargestTomlBytes = 1U << 20;
constexpr std::size_t kMostTomlKeys = 2'000;
constexpr std::size_t kMostDotsInKey = 200;

// toml++ bounds the nesting of brackets, but recurses once for each part of a dotted key.
void check_dotted_keys(std::string_view text, const std::string& name) {
  for (const std::string_view line : split(text, '\n')) {
    std::size_t dots = 0;
    char quote = 0;
    for (const char c : line) {
      if (c == quote || (quote == 0 && (c == '"' || c == '\''))) quote = quote == 0 ? c : '\0';
      dots = c == ',' && quote == 0 ? 0 : dots + (c == '.' ? 1 : 0);
      if (dots > kMostDotsInKey) throw bad_input("{}: a key is nested more than {} levels deep", name, kMostDotsInKey);
    }
  }
}

Json json_of(const toml::node& node, int depth) {
  check_json_depth(depth);
  if (const auto* table = node.as_table()) {
    if (table->size() > kMostTomlKeys) throw bad_input("a table has more than the limit of {} keys", kMostTomlKeys);
    std::map<toml::source_position, std::pair<std::string_view, const toml::node*>> in_order;
    for (const auto& [key, value] : *table) in_order[key.source().begin] = {key.str(), &value};
    Json object = Json::object();
    for (const auto& [place, entry] : in_order) object[std::string(entry.first)] = json_of(*entry.second, depth + 1);
    return object;
  }
  if (const auto* array = node.as_array()) {
    Json list = Json::array();
    for (const toml::node& item : *array) list.push_back(json_of(item, depth + 1));
    return list;
  }
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return whole->get();
  if (const auto* truth = node.as_boolean()) return truth->get();
  if (const auto* real = node.as_floating_point(); real != nullptr && std::isfinite(real->get())) return real->get();
  throw bad_input("line {}, column {}: a finite number or a text in quotes was expected", node.source().begin.line,
                  node.source().begin.column);
}

}  // namespace

Json parse_toml(std::string_view text, const std::string& name) {
  check_dotted_keys(text, name);
  try {
    return json_of(toml::parse(text), 0);
  } catch (const toml::parse_error& error) {
    throw bad_input("{}, line {}, column {}: {}", name, error.source().begin.line, error.source().begin.column,
                    error.description());
  } catch (const Error& error) {
    throw bad_input("{}: {}", name, error.what());
  }
}

Json read_toml(TextInput& input) {
  std::string text;
  for (std::string_view piece; !(piece = input.next_piece()).empty();) {
    text += piece;
    if (text.size() > kLargestTomlBytes) throw bad_input("{} is larger than the limit of 1 MiB", input.name());
  }
  return parse_toml(text, input.name());
}

}  // namespace wattune
