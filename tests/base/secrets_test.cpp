#include "base/secrets.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/text.hpp"

namespace wattune {
namespace {

// Commands made of the pieces that matter to a shell or to the mask.
rc::Gen<std::vector<std::string>> awkward_commands() {
  const auto piece =
      rc::gen::element<std::string>("--api-key", "token", "PASSWORD", "-c", "-u", "=", ":", " ", "'", "\"", "\\", "x",
                                    "12", "://", "@", ",", ";", "{", "}", "$A", "\n", "Bearer ");
  const auto word = rc::gen::map(rc::gen::resize(8, rc::gen::container<std::vector<std::string>>(piece)),
                                 [](const std::vector<std::string>& pieces) { return join(pieces, ""); });
  return rc::gen::resize(6, rc::gen::container<std::vector<std::string>>(word));
}

// An earlier version's workload has to read as today's does.
RC_GTEST_PROP(Secrets, ALineIsMaskedAsItsWordsAre, ()) {
  const auto words = *awkward_commands();
  RC_ASSERT(without_secrets(exact_shell_line(words)) == shell_line(words));
}

// A command is masked when it is stored and again when it is read, and has to be found afterwards.
RC_GTEST_PROP(Secrets, MaskingTwiceChangesNothingMore, ()) {
  const auto masked = without_secrets(*awkward_commands());
  RC_ASSERT(without_secrets(masked) == masked);
}

}  // namespace
}  // namespace wattune
