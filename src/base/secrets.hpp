// Keeps keys, tokens and passwords out of what is stored and shown.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wattune {

inline constexpr std::string_view kSecretMask = "REDACTED";

// A command line, with the mask in place of whatever looks like a secret: the values of
// options and variables with telling names, passwords in URLs, and well-known forms of token. The rest stays as it is,
// and masking twice changes nothing more.
std::string without_secrets(std::string_view line);
std::vector<std::string> without_secrets(std::vector<std::string> words);
// The same for what a program has printed, which may repeat its options in any form.
std::string output_without_secrets(std::string_view text);

}  // namespace wattune
