#include "base/secret_names.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace wattune {
namespace {

// Each list is of words between spaces.
constexpr std::string_view kSureEndings = "password passwd passphrase secret apikey accesskey secretkey authtoken";
constexpr std::string_view kSureNames = "authorization bearer credential credentials secrets apikeys cookie";
constexpr std::string_view kPossibleNames = "key pass pwd auth pat sig signature";
constexpr std::string_view kSureQualifiers = "api access auth secret private hf hub license";
// A command is known by its masked line, so masking `--eos-token` or `--text-key` would take two jobs for one.
constexpr std::string_view kHarmlessQualifiers =
    "bos eos pad unk sep cls mask stop start end special image placeholder first last next max min num per new n "
    "text input output label target prompt json sort data dataset column metric cache model public forward backward no";
// `--password-file` says where a secret is, and not what it is.
constexpr std::string_view kPlaces = "file path dir env name stdin id";
constexpr std::string_view kSwitchWords = "no use enable disable skip ask with without require";
constexpr std::string_view kTokenStarts = "sk- hf_ ghp_ gho_ ghs_ github_pat_ glpat- xoxb- xoxp- nvapi- AKIA";
constexpr std::size_t kShortestToken = 16;

bool is_listed(std::string_view word, std::string_view list) {
  for (std::size_t at = 0; !word.empty() && (at = list.find(word, at)) != std::string_view::npos; ++at) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

bool has_sure_ending(const std::string& part) {
  static const auto endings = split(kSureEndings, ' ');
  return std::ranges::any_of(endings, [&](std::string_view ending) { return part.ends_with(ending); });
}

// `--hub.apiKey2` has the parts hub, api and key.
std::vector<std::string> parts_of_name(std::string_view name) {
  std::vector<std::string> parts;
  unsigned char before = 0;
  for (const unsigned char c : name) {
    if (std::isalpha(c) != 0) {
      if (std::isalpha(before) == 0 || (std::islower(before) != 0 && std::isupper(c) != 0)) parts.emplace_back();
      parts.back() += static_cast<char>(std::tolower(c));
    }
    before = c;
  }
  return parts;
}

// Names are made of short words, and a token has one long run of letters and digits that is no word.
bool has_random_run(std::string_view text) {
  for (std::size_t start = 0; start < text.size();) {
    const std::string_view run = text.substr(start, text.find_first_of("-_", start) - start);
    if (run.size() >= kShortestToken && run.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string_view::npos)
      return true;
    start += run.size() + 1;
  }
  return false;
}

}  // namespace

Secrecy secrecy_of(std::string_view name) {
  const std::vector<std::string> parts = parts_of_name(name);
  if (parts.empty() || is_listed(parts.back(), kPlaces)) return Secrecy::none;
  const std::string& last = parts.back();
  const std::string_view qualifier = parts.size() > 1 ? parts[parts.size() - 2] : std::string_view();
  if (is_listed(last, kSureNames) || std::ranges::any_of(parts, has_sure_ending)) return Secrecy::sure;
  if (last == "keys") return qualifier == "api" ? Secrecy::sure : Secrecy::none;
  if (!last.ends_with("token") && !is_listed(last, kPossibleNames)) return Secrecy::none;
  if (is_listed(qualifier, kSureQualifiers)) return Secrecy::sure;
  return is_listed(qualifier, kHarmlessQualifiers) ? Secrecy::none : Secrecy::possible;
}

bool names_a_switch(std::string_view option) {
  const std::vector<std::string> parts = parts_of_name(option);
  return !parts.empty() && is_listed(parts[0], kSwitchWords);
}

bool is_known_token(std::string_view text) {
  static const auto starts = split(kTokenStarts, ' ');
  return text.size() >= kShortestToken &&
         std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); }) &&
         has_random_run(text);
}

bool looks_random(std::string_view text) {
  const auto is_in_token = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  return std::ranges::all_of(text, is_in_token) && has_random_run(text);
}

}  // namespace wattune
