#pragma once

// One decimal mark holds for a whole source. A table's first rows need not show it, so the numbers are watched as they
// are read, and those such as "4.310" are read again if the mark turns out to be the other.

#include <array>
#include <limits>

#include "core/communicator.hpp"
#include "io/table/layout.hpp"

namespace quinkit {

class DecimalSurvey {
 public:
  /// From the layouts of this rank's files. Collective.
  DecimalSurvey(const Communicator& comm, const std::vector<const TableLayout*>& layouts, DecimalMark precedent);

  /// Otherwise all files show the same mark at their start, and no number need be noted.
  bool is_open() const { return is_open_; }

  /// For a number that was read in this style. `place` gives its file and line.
  template <class Place>
  void note(std::string_view number, NumberStyle style, Index row, int thread, const Place& place) {
    const Spelling spelling = spelling_of(number);
    if (spelling.kind == Spelling::Kind::whole) return;
    Sighting& first = seen_[thread][clue_of(spelling, style)];
    if (row < first.row) first = {row, describe(place(), number)};
  }

  struct Verdict {
    /// Unknown if nothing showed one, or if each number showed its own.
    DecimalMark mark = DecimalMark::unknown;
    bool needs_second_reading = false;
  };

  /// Refuses numbers that nothing settles. Collective.
  Verdict settle() const;

 private:
  enum Clue { shows_point, shows_comma, read_with_point, read_with_comma, unread, clue_count };

  struct Sighting {
    Index row = std::numeric_limits<Index>::max();
    std::string text;
  };

  static Clue clue_of(Spelling spelling, NumberStyle style);
  static std::string describe(const std::string& place, std::string_view number);
  /// The first of its kind in the source, or nothing. Collective.
  std::string first_sighting(Clue clue) const;

  const Communicator& comm_;
  DecimalMark precedent_;
  /// How many files have each DecimalMark at their start, and how many have groups that point to it.
  std::array<Index, 3> starts_{};
  std::array<Index, 3> groups_{};
  bool has_semicolons_ = false;
  bool is_open_ = false;
  std::vector<std::array<Sighting, clue_count>> seen_;
};

}  // namespace quinkit
