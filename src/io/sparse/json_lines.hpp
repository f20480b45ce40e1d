#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/rewrite/value.hpp"

namespace quinkit {

/// Throws a RowFault if this is the start of ordinary JSON.
void check_json_start(std::string_view text);

/// One line of a JSON Lines file at a time. All members throw a RowFault, and one reader serves one thread.
class JsonLine {
 public:
  JsonLine();
  JsonLine(JsonLine&&) noexcept;
  ~JsonLine();

  /// Also takes what Python's json writes beyond the standard: NaN, huge integers and halves of surrogate pairs.
  void parse(std::string_view line);
  /// In all of these, dots in a field's name may lead into objects.
  bool has(const std::string& field) const;
  bool has_list(const std::string& field) const;
  bool is_null(const std::string& field) const;
  /// Empty for null. Valid until the next line is parsed.
  std::string_view text(const std::string& field) const;
  /// A text or a whole number, as text.
  std::string name(const std::string& field) const;
  /// A number, or a text that is one or a date; NaN for null. `key` is the config's that names the field.
  double number(const std::string& field, const char* key) const;
  /// Appends a list of numbers, in which null is NaN. Returns false if the field itself is null.
  bool add_numbers(const std::string& field, std::vector<double>& numbers) const;
  /// The texts in a list, if there is one.
  std::vector<std::string> texts_in(const std::string& field) const;
  /// The object's own fields.
  std::vector<std::string_view> names() const;
  std::vector<Value> values() const;

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

/// A number or a date in a text, the latter as seconds; NaN for one that is missing. Throws a RowFault.
double number_or_date(std::string_view text, std::string_view field);

}  // namespace quinkit
