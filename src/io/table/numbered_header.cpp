#include "io/table/numbered_header.hpp"

#include <algorithm>
#include <cmath>

namespace quinkit {
namespace {

using Numbers = std::vector<double>;

Cell cell_of(const std::string& text) { return parse_cell(text, {.prefers_comma = true}); }

bool is_year(double value) { return value == std::floor(value) && value >= 1800 && value <= 2200; }

bool has_even_steps(const Numbers& numbers) {
  const double step = numbers[1] - numbers[0];
  const auto differs = [&](double a, double b) { return !(std::abs(b - a - step) < 1e-6 * std::abs(step)); };
  return std::ranges::adjacent_find(numbers, differs) == numbers.end();
}

class Judge {
 public:
  Judge(const SampleLine& first, const std::vector<const SampleLine*>& rows, const std::vector<bool>& holds_numbers)
      : first_(first), rows_(rows), width_(std::ssize(holds_numbers)) {
    for (Index column = 0; column < width_; ++column) {
      if (holds_numbers[column] && cell_of(first.cells[column]).kind == Cell::Kind::number) columns_.push_back(column);
      has_word_above_numbers_ |= holds_numbers[column] && cell_of(first.cells[column]).kind == Cell::Kind::text;
    }
    names_ = numbers_of(first);
  }

  Likelihood judge() const {
    if (rows_.empty() || columns_.empty()) return Likelihood::unlikely;
    if (counts_columns()) return judge_count();
    if (std::ranges::all_of(names_, is_year) && !rows_hold_years()) {
      const bool is_ordered = std::ranges::adjacent_find(names_, std::greater_equal()) == names_.end() ||
                              std::ranges::adjacent_find(names_, std::less_equal()) == names_.end();
      if (has_word_above_numbers_) return Likelihood::likely;
      if (names_.size() > 1 && is_ordered && (has_labels() || columns_with_fractions() > 0)) return Likelihood::likely;
      if (is_ordered && (names_.size() > 1 || rows_.size() > 1)) return Likelihood::possible;
    }
    if (names_.size() < 3 || !has_even_steps(names_) || rows_have_even_steps()) return Likelihood::unlikely;
    return names_.size() >= 6 || columns_with_fractions() == std::ssize(names_) ? Likelihood::possible
                                                                                : Likelihood::unlikely;
  }

 private:
  Numbers numbers_of(const SampleLine& line) const {
    Numbers numbers;
    for (const Index column : columns_) numbers.push_back(cell_of(line.cells[column]).value);
    return numbers;
  }

  bool has_labels() const { return std::ssize(columns_) < width_; }

  /// 0, 1, 2 and so on, maybe after the name of an index.
  bool counts_columns() const {
    const Index first = cell_of(first_.cells.front()).kind == Cell::Kind::number ? 0 : 1;
    for (Index column = first; column < width_; ++column) {
      if (first_.cells[column] != std::to_string(column - first)) return false;
    }
    return width_ > first;
  }

  Likelihood judge_count() const {
    const Index count = std::ssize(names_);
    const Index fractions = columns_with_fractions();
    if (first_.cells.front().empty()) return Likelihood::likely;
    if (has_labels() && cell_of(rows_.front()->cells.front()).kind == Cell::Kind::number) return Likelihood::likely;
    if (count >= 3 && fractions > 0) return Likelihood::likely;
    if (count < 3) return fractions > 0 && std::ssize(rows_) + count > 3 ? Likelihood::possible : Likelihood::unlikely;
    // Tables of whole numbers often do start so: a square one of distances, or one that counts on.
    const bool is_square = std::ssize(rows_) + 1 == count;
    return is_square || rows_have_even_steps() ? Likelihood::unlikely : Likelihood::possible;
  }

  /// Those in which only the first line is written as a whole number.
  Index columns_with_fractions() const {
    return std::ranges::count_if(columns_, [&](Index column) {
      const auto has_fraction = [&](const SampleLine* line) {
        return line->cells[column].find_first_of(".,") != std::string::npos;
      };
      const auto is_whole = [&](const SampleLine* line) {
        return !has_fraction(line) && !is_missing(line->cells[column]);
      };
      return !has_fraction(&first_) && std::ranges::any_of(rows_, has_fraction) &&
             std::ranges::none_of(rows_, is_whole);
    });
  }

  bool rows_hold_years() const {
    Index years = 0;
    for (const SampleLine* row : rows_) years += std::ranges::count_if(numbers_of(*row), is_year);
    return 20 * years > std::ssize(rows_) * std::ssize(columns_);
  }

  bool rows_have_even_steps() const {
    return std::ranges::all_of(rows_, [&](const SampleLine* row) { return has_even_steps(numbers_of(*row)); });
  }

  const SampleLine& first_;
  const std::vector<const SampleLine*>& rows_;
  Index width_;
  /// Where the first line has a number above numbers, and those numbers.
  std::vector<Index> columns_;
  Numbers names_;
  bool has_word_above_numbers_ = false;
};

}  // namespace

Likelihood judge_numbered_header(const SampleLine& first, const std::vector<const SampleLine*>& rows,
                                 const std::vector<bool>& holds_numbers) {
  return Judge(first, rows, holds_numbers).judge();
}

}  // namespace quinkit
