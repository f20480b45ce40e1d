#include "io/formats/matrix_market.hpp"

#include <cmath>
#include <map>
#include <utility>

#include "config/scalars.hpp"
#include "core/error.hpp"
#include "core/exchange.hpp"
#include "core/text.hpp"
#include "core/threads.hpp"
#include "io/lines.hpp"
#include "io/table/cell.hpp"
#include "io/table/record.hpp"

namespace quinkit {
namespace {

using Symmetry = MatrixMarketHeader::Symmetry;

constexpr Index longest_line = 1 << 16;

constexpr Punctuation blanks{' '};

bool has_values(std::string_view line) { return !trim(line).empty() && trim(line).front() != '%'; }

void parse_banner(const std::string& path, std::string_view line, MatrixMarketHeader& header) {
  static const std::map<std::string_view, Symmetry> symmetries{{"general", Symmetry::general},
                                                               {"symmetric", Symmetry::symmetric},
                                                               {"skew-symmetric", Symmetry::skew},
                                                               {"hermitian", Symmetry::hermitian}};
  const std::string banner = lowercase(line);
  std::vector<Field> words;
  split_record(banner, blanks, words);
  const auto is_among = [&](std::size_t word, std::initializer_list<std::string_view> valid) {
    return std::count(valid.begin(), valid.end(), words[word].text) > 0;
  };
  if (words.size() < 5 || !words[0].text.ends_with("%matrixmarket") || !is_among(1, {"matrix"}) ||
      !is_among(2, {"coordinate", "array"}) ||
      !is_among(3, {"real", "double", "integer", "unsigned-integer", "complex", "pattern"}) ||
      !symmetries.contains(words[4].text) || (is_among(2, {"array"}) && is_among(3, {"pattern"}))) {
    refuse("{}: starts with {}, and not with a banner such as '%%MatrixMarket matrix coordinate real general'", path,
           in_quotes(trim(line)));
  }
  header = {is_among(2, {"coordinate"}), is_among(3, {"complex"}), is_among(3, {"pattern"}),
            symmetries.at(words[4].text)};
}

/// How many values an array lists in a column.
Index column_length(const MatrixMarketHeader& header, Index column) {
  return header.symmetry == Symmetry::general ? header.rows
                                              : header.rows - column - (header.symmetry == Symmetry::skew ? 1 : 0);
}

void parse_size(const std::string& path, std::string_view line, MatrixMarketHeader& header) {
  std::vector<Field> fields;
  split_record(line, blanks, fields);
  std::vector<Index> numbers;
  numbers.reserve(fields.size());
  for (const Field& field : fields) numbers.push_back(parse_integer(field.text).value_or(-1));
  if (numbers.size() != (header.has_coordinates ? 3 : 2) || *std::min_element(numbers.begin(), numbers.end()) < 0) {
    refuse("{}, line {}: {} must be the rows, the columns{}", path, header.body_line, in_quotes(trim(line)),
           header.has_coordinates ? " and the number of entries" : " and no more");
  }
  header.rows = numbers[0];
  header.columns = numbers[1];
  if (std::max(header.rows, header.columns) > (Index{1} << 30)) {
    refuse("{}: the shape {} is too large for any memory", path, format_shape({header.rows, header.columns}));
  }
  header.entries = header.has_coordinates
                       ? numbers[2]
                       : header.columns * (column_length(header, 0) + column_length(header, header.columns - 1)) / 2;
}

/// Parses one thread's lines, in the order of the file.
class alignas(64) EntryParser {
 public:
  EntryParser(const std::string& path, const MatrixMarketHeader& header) : path_(path), header_(header) {}

  MatrixEntry parse(std::string_view text, Index line, Index number) {
    line_ = line;
    split_record(text, blanks, fields_);
    const std::size_t first_value = header_.has_coordinates ? 2 : 0;
    const std::size_t wanted = first_value + (header_.is_pattern ? 0 : header_.is_complex ? 2 : 1);
    if (number >= header_.entries)
      refuse_line(
          fmt::format("is past the {} that the header announces; mend one of them", counted(header_.entries, "value")));
    if (fields_.size() != wanted) {
      refuse_line(fmt::format("has {}, and needs {}; mend it, or see if the file is cut off",
                              counted(std::ssize(fields_), "number"), wanted));
    }
    MatrixEntry entry = header_.has_coordinates ? MatrixEntry{position(0, header_.rows), position(1, header_.columns)}
                                                : place_in_array(number);
    entry.real = header_.is_pattern ? 1 : value(first_value);
    entry.imaginary = header_.is_complex ? value(first_value + 1) : 0;
    return entry;
  }

 private:
  [[noreturn]] void refuse_line(const std::string& problem) const { refuse("{}, line {}: {}", path_, line_, problem); }

  double value(std::size_t field) const {
    const Cell cell = parse_cell(fields_[field].text, {DecimalMark::point});
    if (cell.kind != Cell::Kind::number || std::isinf(cell.value) || fields_[field].text.contains(',')) {
      refuse_line(in_quotes(fields_[field].text) + " is not a finite number; mend it");
    }
    return cell.value;
  }

  Index position(std::size_t field, Index limit) const {
    const double number = value(field);
    if (number < 1 || number > static_cast<double>(limit) || number != std::floor(number)) {
      refuse_line(fmt::format("the {} {} must be from 1 to {}", field == 0 ? "row" : "column",
                              in_quotes(fields_[field].text), limit));
    }
    return static_cast<Index>(number) - 1;
  }

  MatrixEntry place_in_array(Index number) {
    while (number >= column_start_ + column_length(header_, column_))
      column_start_ += column_length(header_, column_++);
    return {header_.rows - column_length(header_, column_) + number - column_start_, column_};
  }

  const std::string& path_;
  const MatrixMarketHeader& header_;
  std::vector<Field> fields_;
  Index line_ = 0;
  Index column_ = 0;
  Index column_start_ = 0;
};

MatrixEntry mirror_image(MatrixEntry entry, Symmetry symmetry) {
  return {entry.column, entry.row, symmetry == Symmetry::skew ? -entry.real : entry.real,
          symmetry == Symmetry::symmetric ? entry.imaginary : -entry.imaginary};
}

/// Some whole lines, and what comes before them in the file.
struct Piece {
  std::string_view text;
  Index first_line = 0;
  Index first_entry = 0;
  Index lines = 0;
  Index entries = 0;
  std::vector<MatrixEntry> parsed;
};

std::vector<Piece> cut_and_count(std::string_view text) {
  std::vector<Piece> pieces;
  while (!text.empty()) {
    pieces.push_back({text.substr(0, text.find('\n', std::min<std::size_t>(1 << 16, text.size() - 1)) + 1)});
    text.remove_prefix(pieces.back().text.size());
  }
  for_each_block("quinkit::count_entries", std::ssize(pieces), 1, [&](Range block, int) {
    Piece& piece = pieces[block.begin];
    for (std::string_view rest = piece.text; !rest.empty(); ++piece.lines)
      piece.entries += has_values(take_line(rest)) ? 1 : 0;
  });
  return pieces;
}

void parse_piece(const MatrixMarketHeader& header, EntryParser& parser, Piece& piece) {
  Index number = piece.first_entry;
  for (Index line = piece.first_line; !piece.text.empty(); ++line) {
    const std::string_view text = take_line(piece.text);
    if (!has_values(text)) continue;
    const MatrixEntry entry = parser.parse(text, line, number++);
    piece.parsed.push_back(entry);
    if (header.symmetry != Symmetry::general && entry.row != entry.column)
      piece.parsed.push_back(mirror_image(entry, header.symmetry));
  }
}

}  // namespace

MatrixMarketHeader read_matrix_market_header(const std::string& path) {
  LineWindow window(path, longest_line);
  MatrixMarketHeader header;
  bool has_banner = false;
  for (Index line_number = 1;; ++line_number) {
    std::string_view text = window.lines_in({window.next_line(), window.next_line() + 1});
    if (text.empty()) refuse("{}: is cut off before the line with its size", path);
    const std::string_view line = take_line(text);
    if (!has_banner && !trim(line).empty()) {
      parse_banner(path, line, header);
      has_banner = true;
    } else if (has_values(line)) {
      header.body_line = line_number;
      parse_size(path, line, header);
      header.body_byte = window.next_line();
      ++header.body_line;
      return header;
    }
  }
}

void read_matrix_market_entries(const Communicator& comm, const std::string& path, const MatrixMarketHeader& header,
                                const std::function<int(Index, Index)>& owner,
                                const std::function<void(std::span<const MatrixEntry>)>& take) {
  std::optional<LineWindow> window;
  comm.together([&] { window.emplace(path, longest_line); });
  std::vector<EntryParser> parsers(thread_count(), EntryParser(path, header));
  const Index round_bytes = std::min<Index>(8, comm.total(thread_count()) / comm.size()) << 19;
  Index lines_done = header.body_line;
  Index entries_done = 0;
  for (Index first = header.body_byte + comm.rank() * round_bytes;; first += comm.size() * round_bytes) {
    std::vector<Piece> pieces;
    comm.together([&] { pieces = cut_and_count(window->lines_in({first, first + round_bytes})); });
    Index my_lines = 0;
    Index my_entries = 0;
    for (Piece& piece : pieces) {
      piece.first_line = std::exchange(my_lines, my_lines + piece.lines);
      piece.first_entry = std::exchange(my_entries, my_entries + piece.entries);
    }
    const Index lines_before = lines_done + comm.total_before(my_lines);
    const Index entries_before = entries_done + comm.total_before(my_entries);
    const Index round_lines = comm.total(my_lines);
    if (round_lines == 0) break;
    lines_done += round_lines;
    entries_done += comm.total(my_entries);

    comm.together([&] {
      for_each_block("quinkit::parse_entries", std::ssize(pieces), 1, [&](Range block, int thread) {
        Piece& piece = pieces[block.begin];
        piece.first_line += lines_before;
        piece.first_entry += entries_before;
        parse_piece(header, parsers[thread], piece);
      });
    });
    std::vector<MatrixEntry> entries;
    entries.reserve(my_entries);
    for (const Piece& piece : pieces) entries.insert(entries.end(), piece.parsed.begin(), piece.parsed.end());
    if (comm.size() > 1) {
      const auto owner_of = [&](Index at) { return owner(entries[at].row, entries[at].column); };
      entries = Route(comm, std::ssize(entries), owner_of).send(entries);
    }
    comm.together([&] { take(entries); });
  }
  if (entries_done < header.entries) {
    refuse("{}: is cut off: it has {} of the {} that its header announces", path, entries_done,
           counted(header.entries, "value"));
  }
}

}  // namespace quinkit
