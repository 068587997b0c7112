#include "text/fields.hpp"

#include "text/table.hpp"

namespace wattune {

Fields::Fields(Json object, std::string where) : object_(std::move(object)), where_(std::move(where)) {
  if (!object_.is_object()) throw bad_input("{}: a table of names and values was expected", where_);
}

const Json* Fields::find(std::string_view name) {
  const Json* found = nullptr;
  for (const auto& [key, value] : object_.items()) {
    if (column_key(key) != column_key(name)) continue;
    if (found != nullptr) throw error(name, "it is given twice");
    found = &value;
    read_.insert(key);
  }
  return found;
}

void Fields::refuse_unread() const {
  for (const auto& [key, value] : object_.items()) {
    if (!read_.contains(key)) throw error(key, "there is no such field");
  }
}

Error Fields::error(std::string_view name, std::string_view problem) const {
  return bad_input("{}: {}: {}", where_, excerpt(name), problem);
}

}  // namespace wattune
