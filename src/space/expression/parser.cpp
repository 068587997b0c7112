#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "space/expression/tokens.hpp"
#include "space/expression/tree.hpp"

namespace wattune::python {
namespace {

// From the loosest to the tightest.
enum Level { kConditional, kOr, kAnd, kNot, kCompare, kBitOr, kBitXor, kBitAnd, kShift, kSum, kProduct, kSign, kPower };

struct Infix {
  std::string_view symbol;
  int level;
  Operator op;
};

// clang-format off
constexpr auto kInfixes = std::to_array<Infix>({
    {"if", kConditional}, {"or", kOr}, {"and", kAnd},
    {"<", kCompare, Operator::less}, {"<=", kCompare, Operator::less_equal}, {"==", kCompare, Operator::equal},
    {">", kCompare, Operator::greater}, {">=", kCompare, Operator::greater_equal}, {"!=", kCompare, Operator::not_equal},
    {"in", kCompare, Operator::in}, {"not", kCompare, Operator::not_in},
    {"|", kBitOr, Operator::bit_or}, {"^", kBitXor, Operator::bit_xor}, {"&", kBitAnd, Operator::bit_and},
    {"<<", kShift, Operator::shift_left}, {">>", kShift, Operator::shift_right},
    {"+", kSum, Operator::add}, {"-", kSum, Operator::subtract},
    {"*", kProduct, Operator::multiply}, {"/", kProduct, Operator::divide}, {"//", kProduct, Operator::floor_divide},
    {"%", kProduct, Operator::modulo}, {"**", kPower, Operator::power}});
// clang-format on

void check_nesting(int depth) {
  if (depth > kDeepestNesting) throw bad_input("it nests deeper than the limit of {} levels", kDeepestNesting);
}

void adopt(Node& parent, Node part) {
  parent.height = std::max(parent.height, part.height + 1);
  check_nesting(parent.height);
  parent.parts.push_back(std::move(part));
}

Node parent_of(Node part, Form form, Operator op = {}) {
  Node parent{form, op};
  adopt(parent, std::move(part));
  return parent;
}

class Parser {
 public:
  Parser(std::string_view text, Heap& literals) : text_(text), tokens_(tokenize(text, literals)) {}

  // The end's spelling is empty.
  Node whole() { return items(Form::tuple, ""); }

 private:
  const Token& next() const { return tokens_[at_]; }
  bool sees(std::string_view symbol) const { return next().spelling == symbol; }

  bool take(std::string_view symbol) {
    if (!sees(symbol)) return false;
    at_ = std::min(at_ + 1, tokens_.size() - 1);
    return true;
  }

  Error unexpected() const {
    if (next().type == Token::Type::end) return bad_input("it ends too soon");
    return bad_input("'{}' is not expected at column {}", excerpt(next().spelling),
                     next().spelling.data() - text_.data() + 1);
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) throw unexpected();
  }

  const Infix* next_infix() const {
    const auto found = std::ranges::find(kInfixes, next().spelling, &Infix::symbol);
    return found == kInfixes.end() ? nullptr : &*found;
  }

  // Takes the operators that bind at least as tightly as `level`.
  Node expression(int level = kConditional) {
    check_nesting(++depth_);
    Node node = prefixed(level);
    for (const Infix* infix = next_infix(); infix != nullptr && infix->level >= level; infix = next_infix()) {
      node = joined(std::move(node), *infix);
    }
    --depth_;
    return node;
  }

  Node joined(Node left, const Infix& infix) {
    if (infix.level > kCompare) {
      Node node = parent_of(std::move(left), Form::binary, infix.op);
      expect(infix.symbol);
      adopt(node, expression(infix.level == kPower ? kSign : infix.level + 1));
      return node;
    }
    if (take("if")) {
      Node node = parent_of(std::move(left), Form::conditional);
      adopt(node, expression(kOr));
      expect("else");
      adopt(node, expression());
      return node;
    }
    Node chain = parent_of(std::move(left), infix.level == kOr    ? Form::any
                                            : infix.level == kAnd ? Form::all
                                                                  : Form::comparison);
    for (const Infix* link = &infix; link != nullptr && link->level == infix.level; link = next_infix()) {
      expect(link->symbol);
      if (link->op == Operator::not_in) expect("in");
      adopt(chain, expression(infix.level + 1));
      chain.parts.back().comparator = link->op;
    }
    return chain;
  }

  Node prefixed(int level) {
    if (level <= kNot && take("not")) return parent_of(expression(kNot), Form::unary, Operator::logical_not);
    for (const auto& [symbol, op] :
         {std::pair{"-", Operator::negate}, {"+", Operator::plus}, {"~", Operator::invert}}) {
      if (take(symbol)) return parent_of(expression(kSign), Form::unary, op);
    }
    Node node = atom();
    while (take("[")) {
      node = parent_of(std::move(node), Form::index);
      adopt(node, expression());
      expect("]");
    }
    return node;
  }

  Node atom() {
    if (take("(")) return items(Form::tuple, ")");
    if (take("[")) return items(Form::list, "]");
    if (next().type == Token::Type::literal) return {.literal = tokens_[at_++].literal};
    std::string word = name();
    if (!take("(")) return {.form = Form::variable, .name = std::move(word)};
    const Function& function = function_named(word);
    Node call = items(Form::call, ")");
    call.function = &function;
    if (call.parts.size() < function.fewest_arguments || call.parts.size() > function.most_arguments) {
      throw bad_input("{} cannot take {}", word, counted(call.parts.size(), "argument"));
    }
    return call;
  }

  std::string name() {
    if (next().type != Token::Type::name) throw unexpected();
    return std::string(tokens_[at_++].spelling);
  }

  Node items(Form form, std::string_view closing) {
    Node node{form};
    if (!closing.empty() && take(closing)) return node;
    Node first = expression();
    if (form != Form::tuple && sees("for")) {
      Node comprehension = parent_of(clauses(std::move(first)), Form::comprehension);
      expect(closing);
      if (form == Form::list) return comprehension;
      return parent_of(std::move(comprehension), Form::call);
    }
    if (form == Form::tuple && take(closing)) return first;
    adopt(node, std::move(first));
    while (take(",") && !sees(closing)) adopt(node, expression());
    expect(closing);
    return node;
  }

  Node clauses(Node item) {
    Node clause{Form::filter};
    if (take("for")) {
      clause = {.form = Form::loop, .name = name()};
      expect("in");
    } else if (!take("if")) {
      return item;
    }
    check_nesting(++depth_);
    adopt(clause, expression(kOr));
    adopt(clause, clauses(std::move(item)));
    --depth_;
    return clause;
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Node parse(std::string_view text, Heap& literals) { return Parser(text, literals).whole(); }

}  // namespace wattune::python
