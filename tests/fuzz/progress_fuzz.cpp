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
      for (const Mark& mark : progress.take_marks()) {
        const std::string name = progress.name_of(mark.source);
        require(mark.work.value_or(1) > 0 && printable(name) == name);
      }
    }
  });
}
