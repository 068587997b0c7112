#include <cstdint>
#include <cstdlib>

#include "core/error.hpp"
#include "space/expression.hpp"
#include "space/space.hpp"

// Any text is either refused as bad input or evaluated, and a space allows just the settings at which it holds.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace wattune;
  const std::string text(reinterpret_cast<const char*>(bytes), size);
  const Setting setting{{"a", 3.0}, {"b", -0.5}, {"c", "text"}, {"d", "1.0"}, {"e", -0x1p63}};
  std::vector<Parameter> parameters;
  for (const auto& [name, value] : setting) parameters.push_back({name, {value}});
  try {
    const Expression expression(text);
    const bool holds = expression.holds(setting);
    if (Space::constrained(parameters, {text}).size() != (holds ? 1 : 0)) std::abort();
    expression.values(setting);
  } catch (const Error& error) {
    if (error.fault() != Fault::bad_input) std::abort();
  }
  return 0;
}
