// What gives a secret away: its name, or its form.
#pragma once

#include <string_view>

namespace wattune {

// `--api-key` surely names a secret. `--key` and `--token` may, but they may also name a column or a count.
enum class Secrecy { none, possible, sure };
Secrecy secrecy_of(std::string_view name);

// Such as `--use-auth-token`, which takes no value.
bool names_a_switch(std::string_view option);

// Whether it has the form in which a well-known service issues its tokens.
bool is_known_token(std::string_view text);

// One long run of letters and digits, unlike a path or a model's name.
bool looks_random(std::string_view text);

}  // namespace wattune
