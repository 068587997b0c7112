#include "text/json_stream.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "text/python_json.hpp"

namespace wattune {
namespace {

// What is held at once: the fields outside the streamed sections, or one member of them.
constexpr std::size_t kLargestPartBytes = 16U << 20;
constexpr std::size_t kMostFields = 20'000;

// The text as the parser reads it, with the place that it has reached.
struct Cursor {
  PythonJsonText& input;
  std::string_view piece;
  std::size_t line = 1, column = 0, part_bytes = 0;
};

class CursorIterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  explicit CursorIterator(Cursor* cursor) : cursor_(cursor) {}
  const char& operator*() const { return cursor_->piece.front(); }
  bool operator==(const CursorIterator& other) const { return at_end() == other.at_end(); }

  CursorIterator& operator++() {
    if (++cursor_->part_bytes > kLargestPartBytes) throw bad_input("one entry is larger than the limit of 16 MiB");
    cursor_->column = **this == '\n' ? 0 : cursor_->column + 1;
    cursor_->line += **this == '\n' ? 1 : 0;
    cursor_->piece.remove_prefix(1);
    if (cursor_->piece.empty()) cursor_->piece = cursor_->input.next_piece();
    return *this;
  }

 private:
  bool at_end() const { return cursor_ == nullptr || cursor_->piece.empty(); }
  Cursor* cursor_;
};

// Builds the document, but hands over each member of a streamed section as soon as it is complete.
class Builder : public Json::json_sax_t {
 public:
  Builder(Cursor& cursor, const std::vector<std::string>& sections, const JsonItemSink& sink,
          const std::string& appended)
      : cursor_(cursor), sections_(sections), sink_(sink), appended_(appended) {}

  Json take_header() { return std::move(header_); }

  bool null() override { return put(nullptr); }
  bool boolean(bool value) override { return put(value); }
  bool number_integer(number_integer_t value) override { return put(value); }
  bool number_unsigned(number_unsigned_t value) override { return put(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return put(value); }
  bool string(string_t& value) override { return put(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(string_t& name) override {
    keys_.back() = std::move(name);
    return true;
  }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& error) override {
    if (cursor_.piece.empty() && !appended_.empty() && !keys_.empty() && keys_.front() == appended_) {
      if (keys_.size() > 2) warn("{} ends in the middle of an entry, which is left out", cursor_.input.name());
      header_[appended_] = Json::object();
      return false;
    }
    const std::string_view text = error.what();
    throw bad_input("malformed JSON: {}", text.substr(std::min(text.find("syntax error"), text.size() - 1), 200));
  }

 private:
  bool in_section() const { return std::count(sections_.begin(), sections_.end(), keys_.front()) > 0; }

  bool open(Json container) {
    if (keys_.empty() && !container.is_object()) throw bad_input("a JSON object was expected");
    check_json_depth(static_cast<int>(keys_.size()) + 1);
    if (keys_.size() == 1 && in_section()) header_bytes_ = cursor_.part_bytes;
    if (!keys_.empty()) open_.push_back(std::move(container));
    keys_.emplace_back();
    return true;
  }

  bool close() {
    keys_.pop_back();
    if (keys_.empty()) return true;
    Json done = std::move(open_.back());
    open_.pop_back();
    return put(std::move(done));
  }

  bool put(Json value) {
    if (keys_.empty()) throw bad_input("a JSON object was expected");
    if (keys_.size() == 2 && in_section()) {
      sink_(header_, keys_[0], keys_[1], std::move(value));
      cursor_.part_bytes = header_bytes_;
      return true;
    }
    Json& parent = open_.empty() ? header_ : open_.back();
    if (parent.is_array()) {
      parent.push_back(std::move(value));
    } else if (parent.size() < kMostFields) {
      parent[keys_.back()] = std::move(value);
    } else {
      throw bad_input("an object has more than the limit of {} fields", kMostFields);
    }
    return true;
  }

  Cursor& cursor_;
  const std::vector<std::string>& sections_;
  const JsonItemSink& sink_;
  const std::string& appended_;
  Json header_ = Json::object();
  std::vector<Json> open_;
  std::vector<std::string> keys_;
  std::size_t header_bytes_ = 0;
};

}  // namespace

bool looks_like_json(TextInput& input) { return trim(input.head()).starts_with('{'); }

Json stream_json(TextInput& input, const std::vector<std::string>& sections, const JsonItemSink& sink,
                 const std::string& appended) {
  PythonJsonText text_input(input);
  Cursor cursor{text_input, text_input.next_piece()};
  Builder builder(cursor, sections, sink, appended);
  const auto at_cursor = [&](std::string_view problem) {
    return bad_input("{}, line {}, column {}: {}", input.name(), cursor.line, cursor.column, problem);
  };
  try {
    Json::sax_parse(CursorIterator(&cursor), CursorIterator(nullptr), static_cast<Json::json_sax_t*>(&builder));
  } catch (const Json::exception& error) {
    const std::string_view text = error.what();
    throw at_cursor(text.substr(text.find("] ") + 2));
  } catch (const Error& error) {
    if (error.fault() != Fault::bad_input || std::string_view(error.what()).starts_with(input.name())) throw;
    throw at_cursor(error.what());
  }
  return builder.take_header();
}

}  // namespace wattune
