#pragma once

// Text as people read it, whichever of Unicode's equivalent spellings it has.

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/partition.hpp"

namespace quinkit {

inline constexpr std::string_view no_break_space = "\u00a0";

inline bool is_ascii(std::string_view text) {
  std::uint8_t bits = 0;
  for (const char letter : text) bits |= static_cast<std::uint8_t>(letter);
  return bits < 128;
}

/// Text without such characters is composed already.
bool may_combine(std::int32_t character);

/// In Unicode's composed form, NFC: `text` itself, or else a view of `buffer`. Text that is not UTF-8 stays as it is.
std::string_view composed(std::string_view text, std::string& buffer);

/// With an ordinary space for each no-break one, narrow or not.
std::string with_plain_spaces(std::string_view text);

/// The spelling in which keys, categories and items are compared: composed, with plain spaces, and "3" for "3.0".
/// It is `name` itself, or else a view of `buffer`.
std::string_view normal_name(std::string_view name, std::string& buffer);
std::string normal_name(std::string_view name);

/// The same without letter case, for the names of columns.
std::string folded_name(std::string_view name);

/// Finds a name in a list: as it is spelled, or else in normal form. Of equal names it finds the first.
class NamePlaces {
 public:
  explicit NamePlaces(const std::vector<std::string>& names);

  Index size() const { return size_; }
  std::optional<Index> find(const std::string& name) const;

 private:
  Index size_;
  std::unordered_map<std::string, Index> places_;
};

}  // namespace quinkit
