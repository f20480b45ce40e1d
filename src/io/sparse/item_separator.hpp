#pragma once

// Finds what separates the items in a file of sets.

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "core/communicator.hpp"

namespace quinkit {

/// What a file's lines show. The counts of its pieces add up to its own.
class SeparatorCounts {
 public:
  /// `text` is whole lines. Only a line that a mark parts can show a phrase.
  void add(std::string_view text);
  void operator+=(const SeparatorCounts& other);
  /// Collective.
  static void sum_over_ranks(const Communicator& comm, std::vector<SeparatorCounts>& files);

  /// Nothing if the file has only blanks to go by. Refuses one that can be split in two ways. Format version 1
  /// knew `only_commas`.
  std::optional<char> separator(const std::string& path, bool only_commas) const;
  /// Whether an item that this separates has blanks in it, as "whole milk" does.
  bool has_phrases(char separator) const;

 private:
  static constexpr std::string_view marks = ",\t|;";
  static constexpr std::size_t phrases = marks.size();
  static constexpr std::size_t lines = 2 * marks.size();
  static constexpr std::size_t spaces = lines + 1;

  /// For each mark, the lines that it parts; then the pieces in which such a line has a phrase; all lines; and the
  /// pieces with a space.
  std::array<Index, spaces + 1> counts_{};
};

}  // namespace quinkit
