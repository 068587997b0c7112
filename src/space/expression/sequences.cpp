#include "space/expression/operators.hpp"

namespace wattune::python {
namespace {

Object range_item(const Contents& range, std::uint64_t position) {
  return make_integer(static_cast<std::int64_t>(range.start + __int128{range.step} * position));
}

std::vector<Object> characters_of(const std::string& text, Heap& heap) {
  heap.spend(text.size());
  std::vector<Object> characters;
  for (std::size_t start = 0, end = 1; start < text.size(); start = end++) {
    while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;
    characters.push_back(heap.text(text.substr(start, end - start)));
  }
  return characters;
}

// Only one of the two is ever filled.
std::size_t stored_size(const Object& sequence) {
  return sequence.contents->text.size() + sequence.contents->items.size();
}

void append(Contents& whole, const Object& part) {
  whole.text += part.contents->text;
  whole.items.insert(whole.items.end(), part.contents->items.begin(), part.contents->items.end());
}

Object of_kind(Kind kind, Contents whole, Heap& heap) {
  return kind == Kind::text ? heap.text(std::move(whole.text)) : heap.sequence(kind, std::move(whole.items));
}

}  // namespace

std::span<const Object> items_of(const Object& sequence, Heap& heap) {
  if (sequence.is_number()) throw bad_input("a list was expected, not {}", kind_name(sequence));
  const Contents& contents = *sequence.contents;
  if (sequence.has_items()) return contents.items;
  if (sequence.kind == Kind::text) return heap.sequence(Kind::list, characters_of(contents.text, heap)).contents->items;
  heap.spend(contents.count);
  std::vector<Object> items(contents.count);
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = range_item(contents, i);
  return heap.sequence(Kind::list, std::move(items)).contents->items;
}

std::int64_t length_of(const Object& sequence, Heap& heap) {
  if (sequence.kind != Kind::range) return std::ssize(items_of(sequence, heap));
  if (sequence.contents->count > INT64_MAX) throw integer_overflow();
  return static_cast<std::int64_t>(sequence.contents->count);
}

Object item_at(const Object& sequence, const Object& index, Heap& heap) {
  if (index.kind != Kind::integer) throw bad_input("an index must be an int, not {}", kind_name(index));
  const std::int64_t length = length_of(sequence, heap), position = index.integer + (index.integer < 0 ? length : 0);
  if (position < 0 || position >= length) throw bad_input("the index {} is out of range", index.integer);
  return sequence.kind == Kind::range ? range_item(*sequence.contents, position) : items_of(sequence, heap)[position];
}

Object concatenate(const Object& left, const Object& right, Heap& heap) {
  heap.spend(stored_size(left) + stored_size(right));
  Contents whole;
  append(whole, left);
  append(whole, right);
  return of_kind(left.kind, std::move(whole), heap);
}

Object repeat(const Object& sequence, std::int64_t times, Heap& heap) {
  if (times < 0 || stored_size(sequence) == 0) times = 0;
  heap.spend(std::min<std::uint64_t>(times, kMostEvaluationSteps + 1) * stored_size(sequence));
  Contents whole;
  for (; times > 0; --times) append(whole, sequence);
  return of_kind(sequence.kind, std::move(whole), heap);
}

}  // namespace wattune::python
