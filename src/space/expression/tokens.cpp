#include "space/expression/tokens.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "base/text.hpp"

namespace wattune::python {
namespace {

constexpr auto kKeywords =
    std::to_array<std::string_view>({"and", "else", "for", "if", "in", "is", "lambda", "not", "or"});
constexpr auto kPairedSymbols = std::to_array<std::string_view>({"**", "//", "<<", ">>", "<=", ">=", "==", "!="});

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// A dot belongs to the word, for 1.5 and math.ceil. There are no attributes.
bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; }

int base_of(std::string_view number) {
  const std::string prefix = lowercase(number.substr(0, 2));
  return prefix == "0x" ? 16 : prefix == "0o" ? 8 : prefix == "0b" ? 2 : 10;
}

Token number_token(std::string_view rest) {
  const int base = base_of(rest);
  const auto is_exponent_sign = [&](std::size_t at) {
    return base == 10 && (rest[at] == '+' || rest[at] == '-') && (rest[at - 1] == 'e' || rest[at - 1] == 'E');
  };
  std::size_t length = 1;
  while (length < rest.size() && (is_word_character(rest[length]) || is_exponent_sign(length))) ++length;
  const std::string_view spelling = rest.substr(0, length);
  std::string digits(spelling.substr(base == 10 ? 0 : 2));
  std::erase(digits, '_');
  const char *first = digits.data(), *last = first + digits.size();
  const bool is_real = base == 10 && digits.find_first_of(".eE") != std::string::npos;
  double real = 0;
  std::int64_t integer = 0;
  const auto [end, problem] =
      is_real ? std::from_chars(first, last, real) : std::from_chars(first, last, integer, base);
  if (problem == std::errc::result_out_of_range) throw bad_input("{} is past the limit of 64 bits", excerpt(spelling));
  const bool looks_octal = base == 10 && spelling[0] == '0' && integer != 0;
  if (problem != std::errc() || end != last || looks_octal) throw bad_input("'{}' is not a number", excerpt(spelling));
  return {Token::Type::literal, spelling, is_real ? make_real(real) : make_integer(integer)};
}

Token text_token(std::string_view rest, Heap& heap) {
  constexpr std::string_view kEscapes = "\\'\"nt", kMeanings = "\\'\"\n\t";
  std::string text;
  for (std::size_t i = 1; i < rest.size(); ++i) {
    if (rest[i] == rest[0]) return {Token::Type::literal, rest.substr(0, i + 1), heap.text(std::move(text))};
    if (rest[i] != '\\') {
      text += rest[i];
    } else if (++i < rest.size() && kEscapes.find(rest[i]) != std::string_view::npos) {
      text += kMeanings[kEscapes.find(rest[i])];
    } else {
      throw bad_input("a backslash can only come before a quote, a backslash, n or t");
    }
  }
  throw bad_input("a text lacks its closing quote");
}

Token word_token(std::string_view rest) {
  const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_word_character));
  if (word == "True" || word == "False") return {Token::Type::literal, word, make_integer(word == "True" ? 1 : 0)};
  return {std::ranges::count(kKeywords, word) > 0 ? Token::Type::symbol : Token::Type::name, word};
}

Token first_token(std::string_view rest, Heap& heap) {
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) return number_token(rest);
  if (rest[0] == '\'' || rest[0] == '"') return text_token(rest, heap);
  if (is_word_character(rest[0])) return word_token(rest);
  return {Token::Type::symbol, rest.substr(0, std::ranges::count(kPairedSymbols, rest.substr(0, 2)) > 0 ? 2 : 1)};
}

}  // namespace

std::vector<Token> tokenize(std::string_view text, Heap& heap) {
  std::vector<Token> tokens;
  for (std::size_t at = 0; (at = text.find_first_not_of(" \t\r\n", at)) != std::string_view::npos;) {
    tokens.push_back(first_token(text.substr(at), heap));
    at += tokens.back().spelling.size();
  }
  tokens.push_back({Token::Type::end, text.substr(text.size())});
  return tokens;
}

}  // namespace wattune::python
