#include "io/table/dialect.hpp"

#include <map>
#include <set>
#include <unordered_set>

#include "core/error.hpp"
#include "core/interruption.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"

namespace quinkit {
namespace {

constexpr Index sample_lines = 400;
constexpr Index sample_cells = 100'000;
constexpr Index fewest_sample_lines = 8;
constexpr Index sample_comments = 16;
constexpr std::size_t longest_sample_cell = 1 << 16;

/// The start of the file, from where its table may begin.
struct Opening {
  std::string text;
  Index first_byte = 0;
  Index first_line = 1;
  bool is_whole_file = false;
  char line_end = '\n';
};

Opening read_opening(ByteFile& file, Index bytes, Index skipped_lines) {
  Opening opening{file.read_some(0, bytes)};
  const std::string& text = opening.text;
  opening.is_whole_file = std::ssize(text) < bytes;
  if (text.contains('\0')) {
    refuse(
        "{}: is not UTF-8 text (it may be UTF-16, or binary); save it as CSV in UTF-8, or name its 'encoding' or "
        "'format'",
        file.path());
  }
  if (!text.contains('\n') && text.find('\r') < text.size() - 1) opening.line_end = '\r';
  opening.first_byte = std::ssize(text) - std::ssize(without_bom(text));
  for (; opening.first_line <= skipped_lines && opening.first_byte < std::ssize(text); ++opening.first_line) {
    opening.first_byte =
        static_cast<Index>(std::min(text.find(opening.line_end, opening.first_byte), text.size() - 1)) + 1;
  }
  return opening;
}

bool is_number(std::string_view cell) { return parse_cell(cell, {.prefers_comma = true}).kind == Cell::Kind::number; }

/// Takes the lines at the start of a file, with the last few comments above the table, which may hold its header.
class Sampler {
 public:
  Sampler(const Opening& opening, char separator, bool hash_starts_rows)
      : opening_(opening), dialect_{{separator, opening.line_end}}, hash_starts_rows_(hash_starts_rows) {}

  /// Nothing if a line has too many fields.
  std::optional<Dialect> take() {
    std::vector<SampleLine>& sample = dialect_.sample;
    const std::string_view text = opening_.text;
    Index cells = 0;
    line_ = opening_.first_line;
    for (at_ = opening_.first_byte; skip_blank_lines() && rows_ < sample_lines;) {
      if (cells > sample_cells && rows_ > fewest_sample_lines) break;
      const Record record = next_record(text.substr(at_));
      if (record.is_too_wide) return std::nullopt;
      if (!record.ended && !opening_.is_whole_file) break;
      if (record.kind == Record::Kind::values) {
        sample.push_back(sampled(record));
        cells += std::ssize(fields_);
        ++rows_;
      } else if (record.kind == Record::Kind::comment && rows_ == 0) {
        add_comment(text.substr(at_, record.bytes), record);
      }
      at_ += record.bytes;
      line_ += record.lines;
    }
    return std::move(dialect_);
  }

 private:
  /// Returns whether any text is left.
  bool skip_blank_lines() {
    throw_if_interrupted();
    const std::string& text = opening_.text;
    for (Index at = at_; at < std::ssize(text) && (text[at] == '\n' || text[at] == '\r' || text[at] == ' '); ++at) {
      if (text[at] != opening_.line_end) continue;
      at_ = at + 1;
      ++line_;
    }
    return at_ < std::ssize(text);
  }

  Record next_record(std::string_view rest) {
    const Record record = split_record(rest, dialect_.punctuation, fields_);
    const std::string_view line = rest.substr(0, record.bytes);
    if (record.kind != Record::Kind::comment || !has_tight_hash(line)) return record;
    dialect_.has_tight_hash = true;
    if (!hash_starts_rows_) return record;
    const Record as_row = split_hashed_record(line, dialect_.punctuation, fields_);
    const bool is_one_word = fields_.size() == 1 && rows_ == 0 && !fields_.front().text.contains(' ');
    const bool is_like_the_last = rows_ > 0 && dialect_.sample.back().cells.size() == fields_.size();
    const bool has_number =
        std::any_of(fields_.begin() + 1, fields_.end(), [](Field field) { return is_number(field.text); });
    return is_one_word || is_like_the_last || has_number ? as_row : record;
  }

  void add_comment(std::string_view line, const Record& record) {
    line.remove_prefix(std::min(line.find_first_not_of("# \t"), line.size()));
    // NumPy's savetxt writes its header as it is given, whatever separates the values.
    for (const char separator : {dialect_.punctuation.separator, ',', ' '}) {
      split_record(line, {separator, opening_.line_end}, fields_);
      if (fields_.size() > 1) break;
    }
    if (std::ssize(dialect_.sample) == sample_comments) dialect_.sample.erase(dialect_.sample.begin());
    dialect_.sample.push_back(sampled(record));
  }

  SampleLine sampled(const Record& record) const {
    SampleLine line{.bytes = {at_, at_ + record.bytes},
                    .line = line_,
                    .next_line = line_ + record.lines,
                    .is_comment = record.kind == Record::Kind::comment,
                    .starts_with_quote = !fields_.empty() && fields_.front().quoted};
    line.cells.reserve(fields_.size());
    for (const Field& field : fields_)
      line.cells.push_back(Field{field.text.substr(0, longest_sample_cell), field.quoted}.unescaped());
    return line;
  }

  const Opening& opening_;
  Dialect dialect_;
  bool hash_starts_rows_;
  std::vector<Field> fields_;
  Index at_ = 0;
  Index line_ = 0;
  Index rows_ = 0;
};

/// How well a separator explains the sample.
struct Fit {
  Index usual_cells = 0;
  double regular_share = 0;
  double number_share = 0;
};

Fit measure_fit(const std::vector<SampleLine>& sample) {
  // Lines with numbers outvote titles, however short the table.
  std::map<Index, double> votes;
  double all_votes = 0;
  double numbers = 0;
  double filled = 0;
  for (const SampleLine& line : sample) {
    if (line.is_comment) continue;
    const auto own = static_cast<double>(std::count_if(line.cells.begin(), line.cells.end(), is_number));
    const auto empty = static_cast<double>(std::count(line.cells.begin(), line.cells.end(), ""));
    const double vote = own > 0 ? 1 : 0.3;
    votes[std::ssize(line.cells)] += vote;
    all_votes += vote;
    numbers += own;
    filled += static_cast<double>(line.cells.size()) - empty;
  }
  Fit fit;
  for (const auto& [cells, count] : votes) {
    if (count / all_votes >= fit.regular_share) fit = {cells, count / all_votes, numbers / filled};
  }
  return fit;
}

void find_decimal_mark(Dialect& dialect, const TableHints& hints) {
  std::map<Spelling::Kind, std::set<DecimalMark>> seen;
  for (const SampleLine& line : dialect.sample) {
    if (line.is_comment || std::ssize(line.cells) != dialect.usual_cells) continue;
    for (const std::string& cell : line.cells) {
      const Spelling spelling = spelling_if_number(cell);
      const bool may_be_address = std::ranges::count(cell, '.') == 3 && spelling.kind == Spelling::Kind::groups;
      if (spelling.kind != Spelling::Kind::whole && !may_be_address) seen[spelling.kind].insert(spelling.mark);
    }
  }
  const auto shown_by = [&](Spelling::Kind kind) {
    return seen[kind].size() == 1 ? *seen[kind].begin() : DecimalMark::unknown;
  };
  dialect.numbers = {hints.decimal != DecimalMark::unknown ? hints.decimal : shown_by(Spelling::Kind::decimals),
                     dialect.punctuation.separator == ';'};
  dialect.mark_by_groups = shown_by(Spelling::Kind::groups);
}

/// With no usual cells if the file has no row yet.
Dialect best_dialect(const std::string& path, const Opening& opening, const TableHints& hints, bool hash_starts_rows) {
  std::string candidates = hints.decimal == DecimalMark::comma ? ";\t |" : ",;\t |";
  if (hints.separator) candidates = *hints.separator;
  Dialect best;
  double best_score = -1;
  double best_number_share = 0;
  bool is_too_wide = false;
  for (const char separator : candidates) {
    std::optional<Dialect> dialect = Sampler(opening, separator, hash_starts_rows).take();
    is_too_wide = is_too_wide || !dialect;
    if (!dialect) continue;
    const Fit fit = measure_fit(dialect->sample);
    double score = fit.usual_cells > 1 ? 1 + fit.regular_share + fit.number_share : 0;
    // Blanks and commas also occur inside cells, so they must explain more than the others to win.
    if (separator == ' ')
      score = fit.number_share > 0 || fit.regular_share > 0.9 ? score - 0.5 + 0.3 * fit.number_share : 0;
    if (separator == ',' && score > 0) score -= 0.15;
    const bool follows_precedent = separator == hints.precedent.separator && fit.usual_cells >= hints.precedent.columns;
    if (follows_precedent && (separator != ' ' || fit.number_share >= best_number_share)) score += 4;
    const auto shows_names = [&](const SampleLine& line) {
      return line.cells.size() > 1 && !(line.is_comment && std::ssize(line.cells) != fit.usual_cells) &&
             has_names(line, hints.names);
    };
    if (fit.usual_cells > 1 && std::ranges::any_of(dialect->sample, shows_names)) score += 8;
    if (score <= best_score) continue;
    best_score = score;
    best_number_share = fit.number_share;
    best = std::move(*dialect);
    best.usual_cells = fit.usual_cells;
  }
  if (is_too_wide && best.usual_cells <= 1 && (best.usual_cells == 1 || opening.is_whole_file || best_score < 0))
    refuse("{}: a row has more than the {} columns that a table may have", path, most_fields);
  find_decimal_mark(best, hints);
  return best;
}

}  // namespace

Index SampleLine::extent() const {
  return std::find_if(cells.rbegin(), cells.rend(), [](const auto& cell) { return !cell.empty(); }).base() -
         cells.begin();
}

bool has_names(const SampleLine& line, const std::vector<std::string>& names) {
  if (names.empty()) return false;
  std::unordered_set<std::string> cells;
  for (const std::string& cell : line.cells) cells.insert(folded_name(cell));
  return std::ranges::all_of(names, [&](const std::string& name) { return cells.contains(name); });
}

Dialect find_dialect(ByteFile& file, const TableHints& hints, bool hash_starts_rows) {
  for (Index bytes = Index{1} << 18;; bytes *= 4) {
    const Opening opening = read_opening(file, bytes, hints.skipped_lines);
    Dialect dialect = best_dialect(file.path(), opening, hints, hash_starts_rows);
    if (opening.is_whole_file ||
        std::ranges::count(dialect.sample, false, &SampleLine::is_comment) > fewest_sample_lines)
      return dialect;
    if (bytes < longest_record) continue;
    if (dialect.usual_cells > 0) return dialect;
    refuse("{}: no row ends in its first {} MiB; look for a quote that is not closed, or remove the empty lines",
           file.path(), bytes >> 20);
  }
}

}  // namespace quinkit
