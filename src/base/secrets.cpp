#include "base/secrets.hpp"

#include <algorithm>
#include <cctype>

#include "base/secret_names.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kBlanks = " \t\r\n", kWordEnds = " \t\r\n;&|<>()", kValueEnds = " \t\r\n;&,)}]\"'";
// Scripts within scripts. Deeper ones are searched as plain text.
constexpr int kDeepestScript = 4;
constexpr int kMostPasses = 8;
constexpr std::size_t kLongestCount = 6;

bool is_in_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.'; }

std::size_t end_of_name(std::string_view text, std::size_t start) {
  return std::find_if_not(text.begin() + start, text.end(), is_in_name) - text.begin();
}

// `$HF_TOKEN` and a template's `{name}` only say where a value comes from.
bool is_variable(std::string_view value) {
  if (value.starts_with('{')) return value.substr(end_of_name(value, 1)) == "}";
  return value.starts_with('$') && value.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_{}", 1) == kNowhere;
}

bool is_secret(Secrecy secrecy, std::string_view value) {
  if (secrecy == Secrecy::none || value.empty() || is_variable(value)) return false;
  const std::string lower = lowercase(value);
  if (lower == "true" || lower == "false" || lower == "none" || lower == "null") return false;
  return secrecy == Secrecy::sure || value.size() > kLongestCount || !parse_number(value);
}

struct TextSpan {
  std::size_t start = 0, end = 0;
  std::string_view in(std::string_view text) const { return text.substr(start, end - start); }
};

// The password in `://user:password@host`, or a token that stands in the user's place.
std::optional<TextSpan> secret_in_url(std::string_view text, std::size_t start) {
  const std::string_view authority = text.substr(start, text.find_first_of("/ \t\r\n\"", start) - start);
  const std::size_t at = authority.rfind('@'), colon = authority.substr(0, at).find(':');
  if (at == kNowhere) return std::nullopt;
  const TextSpan span{colon == kNowhere ? start : start + colon + 1, start + at};
  const bool is_hidden = colon == kNowhere ? looks_random(span.in(text)) : is_secret(Secrecy::sure, span.in(text));
  return is_hidden ? std::optional(span) : std::nullopt;
}

// The value in `name=value`, `"name": ["value"]` or `Name: Bearer value`.
std::optional<TextSpan> secret_after_name(std::string_view text, const TextSpan& name) {
  const auto skip = [&](std::size_t from, std::string_view these) {
    return std::min(text.find_first_not_of(these, from), text.size());
  };
  const std::size_t sign = skip(name.end, "\\\"' ");
  if (sign == text.size() || (text[sign] != '=' && text[sign] != ':')) return std::nullopt;
  const Secrecy secrecy = secrecy_of(name.in(text));
  if (secrecy == Secrecy::none) return std::nullopt;
  // A bare colon also follows the name of a host or an image.
  const bool is_bare_colon = text[sign] == ':' && sign == name.end && skip(sign + 1, " ") == sign + 1;
  if (is_bare_colon && (secrecy != Secrecy::sure || name.start > 0)) return std::nullopt;
  std::size_t start = skip(sign + 1, text[sign] == '=' && sign == name.end ? "[\\" : " [\\");
  for (const std::string_view scheme : {"bearer ", "basic ", "token "}) {
    if (lowercase(text.substr(start, scheme.size())) == scheme) start += scheme.size();
  }
  if (start == text.size() || text[start] == '{') return std::nullopt;
  const bool is_quoted = text[start] == '"' || text[start] == '\'';
  const std::size_t end = is_quoted ? text.find(text[start], start + 1) : text.find_first_of(kValueEnds, start);
  const TextSpan value{is_quoted ? start + 1 : start, std::min(end, text.size())};
  return is_secret(secrecy, value.in(text)) ? std::optional(value) : std::nullopt;
}

// For text of any form: a URL, a list, JSON, a header or a program.
std::string mask_within(std::string_view text) {
  std::string masked;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size();) {
    const TextSpan name{at, end_of_name(text, at)};
    std::optional<TextSpan> secret;
    if (text.substr(name.end).starts_with("://")) {
      secret = secret_in_url(text, name.end + 3);
    } else if (name.end > at) {
      const std::string_view stem = name.in(text).substr(0, name.in(text).find('.'));
      secret = is_known_token(stem) ? TextSpan{at, at + stem.size()} : secret_after_name(text, name);
    }
    at = secret ? secret->end : name.end + 1;
    if (!secret) continue;
    masked.append(text.substr(copied, secret->start - copied)).append(kSecretMask);
    copied = secret->end;
  }
  return masked.append(text.substr(copied));
}

std::string mask_line(std::string_view line, int depth);

// Takes a command's words in order, since an option says what the word after it is.
class WordMasker {
 public:
  explicit WordMasker(int depth) : depth_(depth) {}

  std::string next(const std::string& word) {
    const bool is_option = word.starts_with("--") || (word.starts_with('-') && word.size() == 2);
    // vLLM's --api-key takes several keys.
    is_in_values_ = !is_option && (is_secret(secrecy_of_value(), word) || (is_in_values_ && looks_random(word)));
    std::string masked = is_in_values_ ? std::string(kSecretMask) : mask_word(word);
    before_ = masked;
    return masked;
  }

 private:
  bool follows_option() const { return before_.starts_with('-') && end_of_name(before_, 0) == before_.size(); }

  Secrecy secrecy_of_value() const {
    return follows_option() && !names_a_switch(before_) ? secrecy_of(before_) : Secrecy::none;
  }

  std::string mask_word(const std::string& word) const {
    const std::string mask(kSecretMask);
    const bool has_blanks = word.find_first_of(kBlanks) != kNowhere;
    // After `sh -c`, `TOKEN=abc python train.py` is a script. Anywhere else it may be one value with blanks in it.
    const bool is_script = has_blanks && follows_option() && before_.ends_with('c');
    const std::size_t name_start = word.starts_with('+') ? std::min(word.find_first_not_of('+'), word.size()) : 0;
    const std::size_t sign = end_of_name(word, name_start);
    if (!is_script && sign < word.size() && word[sign] == '=' &&
        is_secret(secrecy_of(word.substr(0, sign)), word.substr(sign + 1))) {
      return word.substr(0, sign + 1) + mask;
    }
    // curl takes a user and a password here, and Docker two numbers.
    if (const std::size_t colon = word.find(':'); (before_ == "-u" || before_ == "--user") && colon != kNowhere &&
                                                  is_secret(Secrecy::possible, word.substr(colon + 1))) {
      return word.substr(0, colon + 1) + mask;
    }
    if (!has_blanks || depth_ >= kDeepestScript) return mask_within(word);
    // JSON and headers would lose their quotes if they were read as a script.
    return mask_line(is_script ? word : mask_within(word), depth_ + 1);
  }

  int depth_;
  std::string before_;
  bool is_in_values_ = false;
};

// Reads one word as a shell does, and moves `at` past it. A quote that is never closed is plain text.
std::string read_shell_word(std::string_view line, std::size_t& at) {
  std::string word;
  for (; at < line.size() && kWordEnds.find(line[at]) == kNowhere; ++at) {
    const char c = line[at];
    std::size_t close = c == '\'' || c == '"' ? line.find(c, at + 1) : kNowhere;
    while (c == '"' && close != kNowhere && line[close - 1] == '\\') close = line.find(c, close + 1);
    if (close == kNowhere) {
      word += c == '\\' && at + 1 < line.size() ? line[++at] : c;
      continue;
    }
    for (++at; at < close; ++at) {
      if (c != '"' || !line.substr(at).starts_with("\\\"")) word += line[at];
    }
  }
  return word;
}

// Only the words that change are written anew. A script is also searched whole, as it may be in another language.
std::string mask_line(std::string_view line, int depth) {
  std::string masked;
  WordMasker masker(depth);
  for (std::size_t at = 0; at < line.size();) {
    if (kWordEnds.find(line[at]) != kNowhere || line.substr(at).starts_with("\\\n")) {
      masked += line[at++];
      continue;
    }
    const std::size_t start = at;
    const std::string word = read_shell_word(line, at), changed = masker.next(word);
    masked += changed == word ? std::string(line.substr(start, at - start)) : shell_quote(changed);
  }
  return depth > 0 ? mask_within(masked) : masked;
}

// A masked word may be quoted differently, and then read differently. A stored command has to stay as it is.
template <class Text, class Mask>
Text mask_until_settled(Text text, Mask mask) {
  for (int pass = 0; pass < kMostPasses; ++pass) {
    Text masked = mask(text);
    if (masked == text) break;
    text = std::move(masked);
  }
  return text;
}

}  // namespace

std::string without_secrets(std::string_view line) {
  return mask_until_settled(std::string(line), [](const std::string& text) { return mask_line(text, 0); });
}

std::vector<std::string> without_secrets(std::vector<std::string> words) {
  return mask_until_settled(std::move(words), [](const std::vector<std::string>& given) {
    WordMasker masker(0);
    std::vector<std::string> masked;
    for (const std::string& word : given) masked.push_back(masker.next(word));
    return masked;
  });
}

std::string output_without_secrets(std::string_view text) {
  return mask_until_settled(std::string(text), [](const std::string& output) { return mask_line(output, 1); });
}

}  // namespace wattune
