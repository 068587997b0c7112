#include "fuzzing.hpp"
#include "space/expression.hpp"
#include "space/space.hpp"

using namespace wattune;

// A space allows just the settings at which its expression holds.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return refused_or_done(bytes, size, [](const std::string& text) {
    const Setting setting{{"a", 3.0}, {"b", -0.5}, {"c", "text"}, {"d", "1.0"}, {"e", -0x1p63}};
    std::vector<Parameter> parameters;
    for (const auto& [name, value] : setting) parameters.push_back({name, {value}});
    const Expression expression(text);
    const bool holds = expression.holds(setting);
    require(Space::constrained(parameters, {text}).size() == (holds ? 1 : 0));
    expression.values(setting);
  });
}
