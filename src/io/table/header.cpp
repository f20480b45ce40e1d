#include "io/table/header.hpp"

#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/table/numbered_header.hpp"

namespace quinkit {
namespace {

/// Judges by how each line fits the columns of the lines further down.
class HeaderFinder {
 public:
  HeaderFinder(const std::string& path, const Dialect& dialect, const TableHints& hints)
      : path_(path), dialect_(dialect), hints_(hints) {
    for (const SampleLine& line : dialect.sample) {
      if (!line.is_comment) lines_.push_back(&line);
    }
    for (const SampleLine* line : lines_) {
      if (std::ssize(line->cells) == dialect.usual_cells) width_ = std::max(width_, line->extent());
    }
    find_number_columns();
  }

  TableTop find() {
    TableTop top{.holds_numbers = holds_numbers_};
    if (hints_.header != false) {
      top.line = line_with_names();
      if (top.line == nullptr) top.line = words_above_numbers();
      top.lacks_first_name = top.line == nullptr && (top.line = names_above_row_names()) != nullptr;
    }
    top.is_header = top.line != nullptr;
    if (!top.is_header && (top.line = first_row()) != nullptr) {
      top.is_header = fits(*top.line) && (hints_.header ? *hints_.header : is_header(*top.line));
      if (!top.is_header) refuse_split_decimals(*top.line);
    }
    top.warning = warning_;
    return top;
  }

 private:
  struct Tally {
    Index numbers = 0;
    Index words = 0;
  };

  /// Returns if the hints ask for a guess.
  void refuse_ambiguous(const SampleLine& line, const std::string& problem) const {
    if (!hints_.guesses) refuse("{}, line {}: {}", path_, line.line, problem);
  }

  /// For a first line that is not plainly words above numbers.
  bool is_header(const SampleLine& first) {
    if (hints_.precedent.header) return *hints_.precedent.header;
    if (number_columns_ == 0) return is_unlike_the_rest(first);
    const Likelihood likelihood = judge_numbered_header(first, rows_below(first), holds_numbers_);
    const std::string cells = in_quotes(join(first.cells));
    if (likelihood == Likelihood::possible)
      refuse_ambiguous(first, cells + " may be a row or the columns' names; set 'header: true' or 'header: false'");
    if (likelihood == Likelihood::likely && !first.cells.front().empty())
      warning_ = fmt::format("{}, line {}: {} is taken for the header; if it is a row, set 'header: false'", path_,
                             first.line, cells);
    return likelihood == Likelihood::likely;
  }

  std::vector<const SampleLine*> rows_below(const SampleLine& top) const {
    std::vector<const SampleLine*> rows;
    std::ranges::copy_if(lines_, std::back_inserter(rows),
                         [&](auto* line) { return line->line > top.line && fits(*line); });
    return rows;
  }

  /// R's write.table starts each row with its name, and leaves that column out of the header.
  const SampleLine* names_above_row_names() {
    const auto row = std::ranges::find_if(lines_, [&](auto* line) { return fits(*line) && filled_cells(*line) > 1; });
    if (row == lines_.begin() || row == lines_.end()) return nullptr;
    const SampleLine& above = **(row - 1);
    if (std::ssize(above.cells) != width_ - 1 || filled_cells(above) != width_ - 1) return nullptr;
    if (has_names(**row, hints_.names)) return nullptr;
    if (has_names(above, hints_.names) || (above.starts_with_quote && (*row)->starts_with_quote)) return &above;
    if (above.next_line != (*row)->line || tally(above).numbers > 0) return nullptr;
    std::set<std::string> names;
    bool are_whole = true;
    bool count_rows = true;
    for (const SampleLine* line : rows_below(above)) {
      const std::string& name = line->cells.front();
      if (!names.insert(name).second) return nullptr;
      are_whole = are_whole && name.find_first_not_of("0123456789") == std::string::npos;
      count_rows = count_rows && name == std::to_string(names.size());
    }
    if (holds_numbers_.front() ? !are_whole : number_columns_ == 0) return nullptr;
    if (width_ == 2) {  // far more often a title
      if (count_rows && dialect_.punctuation.separator != ',')
        warning_ = fmt::format("{}, line {}: is taken for a title; if the first column names the rows, set 'drop: [0]'",
                               path_, above.line);
      return nullptr;
    }
    if (count_rows || !holds_numbers_.front() || hints_.header == true) return &above;
    refuse_ambiguous(above,
                     fmt::format("has {}, but the rows below have {}; set 'header: true' if they start with their "
                                 "names, or pass over a title with 'skip: {}'",
                                 counted(width_ - 1, "name"), counted(width_, "value"), above.line));
    return nullptr;
  }

  /// Where the rows start if there is no header.
  const SampleLine* first_row() const {
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      if (!is_title(i)) return lines_[i];
    }
    return nullptr;
  }

  /// Lines that have been read as rows of two whole numbers may be one number with a decimal comma.
  void refuse_split_decimals(const SampleLine& first) const {
    if (dialect_.punctuation.separator != ',' || width_ != 2 || &first == lines_.front()) return;
    if (hints_.separator || (hints_.precedent.separator == ',' && hints_.precedent.columns == 2)) return;
    const SampleLine& above = **(std::find(lines_.begin(), lines_.end(), &first) - 1);
    if (above.cells.size() != 1 || above.next_line != first.line) return;
    for (const SampleLine* line : lines_) {
      if (line->line >= first.line && parse_cell(join(line->cells, ","), {DecimalMark::comma}).kind == Cell::Kind::text)
        return;
    }
    refuse_ambiguous(
        first, in_quotes(join(first.cells, ",")) +
                   " may be two columns, or one with a decimal comma; set 'separator: comma' or 'decimal: comma'");
  }

  Cell::Kind kind_of(const std::string& cell) const {
    const Cell::Kind kind = parse_cell(cell, {}).kind;
    return kind == Cell::Kind::ambiguous ? Cell::Kind::number : kind;
  }

  bool fits(const SampleLine& line) const { return std::ssize(line.cells) >= width_ && line.extent() <= width_; }

  void find_number_columns() {
    std::vector<const SampleLine*> fitting;
    std::copy_if(lines_.begin(), lines_.end(), std::back_inserter(fitting), [&](auto* line) { return fits(*line); });
    holds_numbers_.resize(width_);
    for (Index column = 0; column < width_; ++column) {
      Tally seen;
      for (std::size_t i = fitting.size() / 2; i < fitting.size(); ++i) add(seen, fitting[i]->cells[column]);
      holds_numbers_[column] = seen.numbers > 0 && seen.numbers >= seen.words;
      number_columns_ += holds_numbers_[column] ? 1 : 0;
    }
  }

  void add(Tally& tally, const std::string& cell) const {
    const Cell::Kind kind = kind_of(cell);
    tally.numbers += kind == Cell::Kind::number ? 1 : 0;
    tally.words += kind == Cell::Kind::text ? 1 : 0;
  }

  /// What a line has in the columns that hold numbers, or in all its cells if it does not fit them.
  Tally tally(const SampleLine& line) const {
    Tally seen;
    const bool aligned = fits(line);
    for (Index column = 0; column < (aligned ? width_ : std::ssize(line.cells)); ++column) {
      if (!aligned || holds_numbers_[column]) add(seen, line.cells[column]);
    }
    return seen;
  }

  static Index filled_cells(const SampleLine& line) {
    return std::ssize(line.cells) - std::count(line.cells.begin(), line.cells.end(), "");
  }

  const SampleLine* line_with_names() const {
    if (hints_.names.empty()) return nullptr;
    const SampleLine* in_comment = nullptr;
    for (const SampleLine& line : dialect_.sample) {
      if (!fits(line)) continue;
      if (has_names(line, hints_.names)) {
        if (!line.is_comment) return &line;
        in_comment = &line;
      } else if (!line.is_comment && is_surely_a_row(line)) {
        break;
      }
    }
    return in_comment;
  }

  /// No header can lie below such a line. A padded title may have a number too, but leaves most columns empty.
  bool is_surely_a_row(const SampleLine& line) const {
    const Index numbers = fits(line) ? tally(line).numbers : 0;
    return numbers > 0 && (2 * numbers > number_columns_ || filled_cells(line) == width_);
  }

  bool is_heading(const SampleLine& line) const {
    const Tally seen = tally(line);
    return fits(line) && seen.numbers == 0 && 2 * seen.words > number_columns_;
  }

  const SampleLine* words_above_numbers() const {
    const SampleLine* found = nullptr;
    for (std::size_t i = 0; i < lines_.size() && !is_surely_a_row(*lines_[i]); ++i) {
      const SampleLine& line = *lines_[i];
      if (!is_heading(line)) continue;
      // Words right under a heading as full as they are may be a bad row, which must be reported and not skipped.
      const bool continues = found != nullptr && is_heading(*lines_[i - 1]) && lines_[i - 1]->next_line == line.line &&
                             filled_cells(*found) >= filled_cells(line);
      if (!continues) found = &line;
    }
    return found;
  }

  bool is_title(std::size_t i) const {
    const SampleLine& line = *lines_[i];
    Tally seen;
    for (const std::string& cell : line.cells) add(seen, cell);
    if (seen.words == 0 || i + 1 == lines_.size()) return false;
    if (width_ > 1 && filled_cells(line) == 1) return !fits(line) || tally(line).words > 0 || stands_apart(i);
    if (fits(line)) return false;
    if (stands_apart(i) || !fits(*lines_[i + 1]) || number_columns_ == 0) return true;
    if (dialect_.punctuation.separator == ' ') return number_columns_ == width_ && seen.words >= seen.numbers;
    if (seen.numbers > 0) return false;
    refuse_ambiguous(
        line,
        fmt::format("has {}, but the rows below have {}; mend the header, or pass over it with 'skip: {}'{}",
                    counted(line.extent(), "name"), counted(width_, "value"), line.line,
                    dialect_.punctuation.separator == '\t' && filled_cells(line) == width_ ? doubled_tabs_remedy : ""));
    return true;
  }

  bool stands_apart(std::size_t i) const { return lines_[i]->next_line < lines_[i + 1]->line; }

  /// In a table of words, a header's cells do not come again in their columns.
  bool is_unlike_the_rest(const SampleLine& first) const {
    for (const SampleLine* line : lines_) {
      if (line->line <= first.line || !fits(*line)) continue;
      for (Index column = 0; column < width_; ++column) {
        if (!first.cells[column].empty() && line->cells[column] == first.cells[column]) return false;
      }
    }
    return true;
  }

  const std::string& path_;
  const Dialect& dialect_;
  const TableHints& hints_;
  std::vector<const SampleLine*> lines_;
  Index width_ = 0;
  std::vector<bool> holds_numbers_;
  Index number_columns_ = 0;
  std::string warning_;
};

}  // namespace

TableTop find_top(const std::string& path, const Dialect& dialect, const TableHints& hints) {
  return HeaderFinder(path, dialect, hints).find();
}

}  // namespace quinkit
