#include "base/text.hpp"
#include "fuzzing.hpp"
#include "live/witness/printed_progress.hpp"

using namespace wattune;

// Output arrives in pieces, between NUL bytes. What is followed has gone forward, and has a name that is fit to show.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return refused_or_done(bytes, size, [](const std::string& text) {
    PrintedProgress progress;
    double t_s = 0;
    for (const std::string_view piece : split(text, '\0')) {
      progress.add(1, piece, ++t_s);
      if (const auto counter = progress.follow(1))
        require(counter->work > 0 && printable(counter->name) == counter->name);
    }
  });
}
