#include "io/table/record.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "core/simd.hpp"
#include "core/text.hpp"

namespace quinkit {
namespace {

constexpr auto npos = std::string_view::npos;

/// A spreadsheet's error values also start with '#', and their rows must not vanish.
bool is_comment(std::string_view text) {
  if (!text.starts_with('#')) return false;
  constexpr std::string_view errors[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return std::none_of(std::begin(errors), std::end(errors), [&](auto error) { return text.starts_with(error); });
}

class Splitter {
 public:
  Splitter(std::string_view text, Punctuation punctuation)
      : text_(text), separator_(punctuation.separator), line_end_(punctuation.line_end) {}

  Record split(std::vector<Field>& fields, bool may_be_comment) {
    fields.clear();
    skip_blanks();
    if (may_be_comment && is_comment(text_.substr(at_))) {
      record_.kind = Record::Kind::comment;
      return finish_line();
    }
    while (true) {
      if (separator_ == ' ' && (at_line_end() || (!fields.empty() && is_comment(text_.substr(at_))))) break;
      record_.is_too_wide = std::ssize(fields) == most_fields;
      if (record_.is_too_wide) break;
      fields.push_back(at_ < text_.size() && text_[at_] == '"' ? quoted_field() : plain_field(at_));
      if (!fields.back().text.empty()) record_.kind = Record::Kind::values;
      if (at_line_end()) break;
      if (separator_ != ' ') ++at_;
      skip_blanks();
    }
    return finish_line();
  }

 private:
  bool at_line_end() const { return at_ == text_.size() || text_[at_] == line_end_; }
  bool is_blank(char letter) const {
    return letter == ' ' || (letter == '\t' && separator_ != '\t') || (letter == '\r' && line_end_ != '\r');
  }
  void skip_blanks() {
    while (at_ < text_.size() && is_blank(text_[at_])) ++at_;
  }

  Field plain_field(std::size_t first) {
    std::size_t end = at_;
    if (separator_ == ' ') {
      while (end < text_.size() && text_[end] != line_end_ && !is_blank(text_[end])) ++end;
    } else {
      while (end < text_.size() && text_[end] != line_end_ && text_[end] != separator_) ++end;
    }
    at_ = end;
    while (end > first && is_blank(text_[end - 1])) --end;
    return {text_.substr(first, end - first)};
  }

  bool ends_field(std::size_t offset) const {
    while (separator_ != ' ' && offset < text_.size() && is_blank(text_[offset])) ++offset;
    return offset == text_.size() || text_[offset] == separator_ || text_[offset] == line_end_ ||
           is_blank(text_[offset]);
  }

  std::size_t find_unescaped_quote(std::size_t offset) const {
    while (offset < text_.size() && text_[offset] != '"') offset += text_[offset] == '\\' ? 2 : 1;
    return offset < text_.size() ? offset : npos;
  }

  Field quoted_field() {
    const std::size_t open = at_;
    std::size_t close = text_.find('"', open + 1);
    while (close != npos && close + 1 < text_.size() && text_[close + 1] == '"') close = text_.find('"', close + 2);
    const std::size_t unescaped_quote =
        close != npos && text_[close - 1] == '\\' && !ends_field(close + 1) ? find_unescaped_quote(open + 1) : npos;
    const bool has_backslash_escapes = unescaped_quote != npos && ends_field(unescaped_quote + 1);
    if (has_backslash_escapes) close = unescaped_quote;
    const std::string_view inside = text_.substr(open + 1, close - open - 1);
    record_.lines += std::count(inside.begin(), inside.end(), line_end_);
    if (close == npos) {
      record_.quote_left_open = true;
      at_ = text_.size();
      return {text_.substr(open)};
    }
    at_ = close + 1;
    const Field whole = plain_field(open);
    return whole.text.size() == inside.size() + 2 ? Field{trim(inside), true, has_backslash_escapes} : whole;
  }

  Record finish_line() {
    const std::size_t end = text_.find(line_end_, at_);
    record_.ended = end != npos;
    record_.bytes = static_cast<Index>(record_.ended ? end + 1 : text_.size());
    return record_;
  }

  std::string_view text_;
  char separator_;
  char line_end_;
  std::size_t at_ = 0;
  Record record_;
};

/// Most lines have no quotes and no blanks around their fields, and are split a vector at a time. Nothing for others.
std::optional<Record> split_plain_line(std::string_view text, Punctuation punctuation, std::vector<Field>& fields) {
  constexpr Tag<std::uint8_t> tag;
  constexpr std::size_t width = lanes<std::uint8_t>;
  const char separator = punctuation.separator;
  if (separator == ' ' || text.starts_with('#')) return std::nullopt;
  fields.clear();
  std::size_t first = 0;
  for (std::size_t at = 0; at + width < std::min<std::size_t>(text.size(), most_fields); at += width) {
    const auto letters = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(&text[at]));
    const auto is_mark = hn::Or(hn::Or(hn::Eq(letters, hn::Set(tag, separator)), hn::Eq(letters, hn::Set(tag, '"'))),
                                hn::Lt(letters, hn::Set(tag, ' ' + 1)));
    std::uint64_t marks = 0;
    for (hn::StoreMaskBits(tag, is_mark, reinterpret_cast<std::uint8_t*>(&marks)); marks != 0; marks &= marks - 1) {
      const std::size_t end = at + std::countr_zero(marks);
      if (text[end] == ' ' && end > first && text[end + 1] > ' ' && text[end + 1] != separator) continue;
      const std::size_t last = end + (text[end] == '\r' && punctuation.line_end == '\n' ? 1 : 0);
      if (text[end] != separator && text[last] != punctuation.line_end) return std::nullopt;
      fields.emplace_back().text = {&text[first], end - first};
      first = end + 1;
      if (text[end] == separator) continue;
      return Record{.kind = first > fields.size() ? Record::Kind::values : Record::Kind::empty,
                    .bytes = static_cast<Index>(last + 1),
                    .ended = true};
    }
  }
  return std::nullopt;
}

}  // namespace

std::string Field::unescaped() const {
  if (!quoted) return std::string(text);
  std::string single;
  for (std::size_t offset = 0; offset < text.size(); ++offset) {
    const std::string_view pair = text.substr(offset, 2);
    const bool is_escape = has_backslash_escapes ? pair == R"(\")" || pair == R"(\\)" : pair == R"("")";
    single += text[offset += is_escape ? 1 : 0];
  }
  return single;
}

std::string_view get_untrimmed_text(const Field& field, std::string_view record, Punctuation punctuation) {
  std::size_t begin = field.text.data() - record.data();
  std::size_t end = begin + field.text.size();
  if (field.quoted) {
    begin = record.rfind('"', begin - 1) + 1;
    end = record.find('"', end);
  } else if (punctuation.separator != ' ') {
    end = std::min(record.find_first_not_of(' ', end), record.size());
  }
  return record.substr(begin, end - begin);
}

Record split_record(std::string_view text, Punctuation punctuation, std::vector<Field>& fields) {
  if (const std::optional<Record> record = split_plain_line(text, punctuation, fields)) return *record;
  return Splitter(text, punctuation).split(fields, true);
}

Record split_hashed_record(std::string_view text, Punctuation punctuation, std::vector<Field>& fields) {
  return Splitter(text, punctuation).split(fields, false);
}

bool has_tight_hash(std::string_view line) { return !trim(trim(line).substr(1, 1)).empty(); }

Record measure_record(std::string_view text, Punctuation punctuation, std::vector<Field>& scratch) {
  const std::size_t end = text.find(punctuation.line_end);
  const std::string_view line = trim(text.substr(0, end));
  const bool plainly_values =
      !line.empty() && line.front() != '#' && line.front() != punctuation.separator && line.find('"') == npos;
  if (end == npos || !plainly_values) return split_record(text, punctuation, scratch);
  return {.kind = Record::Kind::values, .bytes = static_cast<Index>(end + 1), .ended = true};
}

}  // namespace quinkit
