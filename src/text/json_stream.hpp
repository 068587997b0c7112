#pragma once

#include <functional>
#include <string>

#include "base/json.hpp"
#include "text/text_input.hpp"

namespace wattune {

bool looks_like_json(TextInput& input);

// Sees one member of a list or object that stands at the top level under `section`; `key` is empty in a list.
// `header` has the top-level fields that came before.
using JsonItemSink =
    std::function<void(const Json& header, const std::string& section, const std::string& key, Json item)>;

// Reads one JSON object of any size. The members of the named sections go to `sink` one by one and are not kept;
// the other fields are returned. Errors, `sink`'s too, name the file, line and column.
// A file may end inside the section `appended`, as one does that a program adds to while it runs.
Json stream_json(TextInput& input, const std::vector<std::string>& sections, const JsonItemSink& sink,
                 const std::string& appended = "");

}  // namespace wattune
