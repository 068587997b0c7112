#include <algorithm>
#include <cmath>
#include <compare>
#include <limits>

#include "space/expression/operators.hpp"

namespace wattune::python {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "an int and a float must compare exactly");

long double widened(const Object& number) {
  return number.kind == Kind::integer ? static_cast<long double>(number.integer) : number.real;
}

std::strong_ordering order_texts(const std::string& a, const std::string& b, Heap& heap) {
  heap.spend(std::min(a.size(), b.size()));
  return a <=> b;
}

bool are_equal(const Object& a, const Object& b, Heap& heap) {
  heap.spend(1);
  if (a.is_number() && b.is_number()) return widened(a) == widened(b);
  if (a.contents == nullptr || b.contents == nullptr) return false;
  const Contents &x = *a.contents, &y = *b.contents;
  if (a.kind <= Kind::text && b.kind <= Kind::text) return std::is_eq(order_texts(x.text, y.text, heap));
  if (a.kind != b.kind) return false;
  if (a.kind == Kind::range) {
    return x.count == y.count && (x.count == 0 || (x.start == y.start && (x.count == 1 || x.step == y.step)));
  }
  return std::ranges::equal(x.items, y.items, [&](const Object& p, const Object& q) { return are_equal(p, q, heap); });
}

std::partial_ordering order(const Object& a, const Object& b, Heap& heap) {
  if (a.kind == Kind::integer && b.kind == Kind::integer) return a.integer <=> b.integer;
  if (a.is_number() && b.is_number()) return widened(a) <=> widened(b);
  if (a.kind != b.kind || a.kind == Kind::range) {
    throw bad_input("{} and {} cannot be put in order", kind_name(a), kind_name(b));
  }
  if (a.kind == Kind::text) return order_texts(a.contents->text, b.contents->text, heap);
  const std::vector<Object>&x = a.contents->items, &y = b.contents->items;
  for (std::size_t i = 0; i < std::min(x.size(), y.size()); ++i) {
    if (!are_equal(x[i], y[i], heap)) return order(x[i], y[i], heap);
  }
  return x.size() <=> y.size();
}

bool range_contains(const Contents& range, const Object& item) {
  if (!item.is_number()) return false;
  const long double number = widened(item);
  if (std::trunc(number) != number || std::abs(number) > 0x1p63L) return false;
  const __int128 offset = static_cast<__int128>(number) - range.start;
  return offset % range.step == 0 && offset / range.step >= 0 && offset / range.step < range.count;
}

bool contains(const Object& sequence, const Object& item, Heap& heap) {
  if (sequence.kind == Kind::range) return range_contains(*sequence.contents, item);
  if (sequence.has_items()) {
    return std::ranges::any_of(sequence.contents->items, [&](const Object& one) { return are_equal(one, item, heap); });
  }
  if (sequence.kind != Kind::text || item.kind != Kind::text) {
    throw bad_input("{} cannot be looked for in {}", kind_name(item), kind_name(sequence));
  }
  heap.spend(sequence.contents->text.size() * item.contents->text.size());
  return sequence.contents->text.find(item.contents->text) != std::string::npos;
}

}  // namespace

bool compare(Operator op, const Object& left, const Object& right, Heap& heap) {
  switch (op) {
    case Operator::less: return std::is_lt(order(left, right, heap));
    case Operator::less_equal: return std::is_lteq(order(left, right, heap));
    case Operator::greater: return std::is_gt(order(left, right, heap));
    case Operator::greater_equal: return std::is_gteq(order(left, right, heap));
    case Operator::equal: return are_equal(left, right, heap);
    case Operator::not_equal: return !are_equal(left, right, heap);
    case Operator::in: return contains(right, left, heap);
    default: return !contains(right, left, heap);
  }
}

}  // namespace wattune::python
