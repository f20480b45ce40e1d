#include <atomic>
#include <limits>
#include <memory_resource>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/threads.hpp"
#include "core/unicode.hpp"
#include "io/source/categories.hpp"
#include "io/source/readers.hpp"
#include "io/source/reading.hpp"
#include "io/source/row_sink.hpp"
#include "io/table/chunks.hpp"
#include "io/table/decimal_survey.hpp"

namespace quinkit {
namespace {

class TableReader {
 public:
  TableReader(const Communicator& comm, const Source& source, const DenseRequest& request, bool as_text)
      : comm_(comm),
        source_(source),
        request_(request),
        hints_(table_hints(source, request, as_text)),
        files_(comm, source.paths, hints_),
        mine_(comm.my_share(files_.offsets().back())),
        fills_(fills_missing(source, request)),
        key_letters_(thread_count()) {
    if (files_.offsets().back() == 0) refuse("{}: has no rows", source_.label());
    comm_.together([&] { select_in_each_file(); });
    warn_of_guesses();
  }

  Dense read() {
    Dense dense{
        .encoding = {first_.chosen, request_.trained != nullptr ? request_.trained->categories : find_categories()}};
    dense.files = source_.paths;
    dense.offsets = files_.offsets();
    for (const std::vector<std::string>& some : dense.encoding.categories) categories_.emplace_back(some);
    const Index width = dense.encoding.encoded_columns().count;
    check_width(source_.label(), width);
    const Element precision = chosen_precision(source_, request_, element_of<double>);
    RowSink sink(comm_, source_, request_,
                 Holding(comm_, source_, request_, precision, Stored::wide, {dense.offsets.back(), width}, mine_));
    std::vector<const TableLayout*> layouts;
    layouts.reserve(selections_.size());
    for (const auto& entry : selections_) layouts.push_back(&files_.layout(entry.first));
    DecimalSurvey survey(comm_, layouts, hints_.precedent.decimal);
    parse(sink, precision, survey.is_open() ? &survey : nullptr, DecimalMark::unknown);
    const DecimalSurvey::Verdict verdict = survey.settle();
    if (verdict.needs_second_reading) parse(sink, precision, nullptr, verdict.mark);
    sink.finish(dense);
    dense.keys = keys();
    dense.encoding.reading = reading(verdict.mark);
    warn_of_unknown_categories(comm_, source_, unknown_categories_);
    for (const std::string& place : comm_.gather_all(totals_))
      comm_.warn(place + ": looks like a row of totals, but counts as data; remove it if it is one");
    return dense;
  }

  std::vector<std::string> read_texts(RowOrigin& origin) {
    origin.offsets = files_.offsets();
    check_one_column(source_, first_.chosen.count);
    std::vector<std::string> texts(mine_.size());
    comm_.together([&] {
      files_.for_each_row(mine_, [&](const TableRow& row, int thread) {
        const Selection& selection = selections_.at(row.file);
        const std::string& text = texts[row.row - mine_.begin] = name_in(row, selection.positions.front());
        if (text.empty()) refuse("{}: is empty; mend it", place_of(row, selection.positions.front()));
        if (selection.key) keep_key(row, *selection.key, thread);
      });
    });
    origin.keys = keys();
    return texts;
  }

 private:
  void select_in_each_file() {
    const std::vector<Index>& offsets = files_.offsets();
    const auto select = [&](Index file, const std::optional<RequiredColumns>& required) {
      return select_columns(source_.settings, files_.path(file), columns_in(files_.layout(file)), required,
                            request_.narrowing);
    };
    first_file_ = std::upper_bound(offsets.begin(), offsets.end(), 0) - offsets.begin() - 1;
    const std::string& first_path = files_.path(first_file_);
    first_ = select(first_file_, table_columns_of_model(request_));
    RequiredColumns like_first{first_.chosen, first_path};
    if (first_.key) {
      const std::vector<std::string>& names = files_.layout(first_file_).names;
      like_first.key = key_ = ColumnName{names.empty() ? "" : names[*first_.key], first_.key};
      keys_ = Values<std::string_view>(mine_.size());
    }
    for (const std::string& name : first_.chosen.names) check_utf8(name, [&] { return first_path + ", header"; });
    check_utf8(key_.text, [&] { return first_path + ", header"; });
    for (Index file = first_file_; file + 1 < std::ssize(offsets); ++file) {
      if (overlap(mine_, {offsets[file], offsets[file + 1]}).size() == 0) continue;
      const Selection& selection = selections_[file] = file == first_file_ ? first_ : select(file, like_first);
      if (first_.key && !selection.key)
        refuse("{}: has no column like the one that names the rows of {}; set 'key'", files_.path(file), first_path);
    }
  }

  void warn_of_guesses() {
    const TableLayout& layout = files_.layout(first_file_);
    if (!layout.warning.empty()) comm_.warn(layout.warning);
    if (first_.dropped_indices > 0) {
      comm_.warn(fmt::format("{}: its first column {}, so it is taken for a row index and left out", source_.label(),
                             layout.names.front().empty() ? "has no name" : "is " + in_quotes(layout.names.front())));
    }
    files_.warn_of_skipped_lines(comm_);
  }

  TextMap reading(DecimalMark mark) {
    const TableLayout& layout = files_.layout(first_file_);
    TextMap reading{{"separator", separator_name(layout.punctuation.separator)},
                    {"header", layout.names.empty() ? "false" : "true"}};
    if (mark != DecimalMark::unknown) reading["decimal"] = mark == DecimalMark::comma ? "comma" : "point";
    if (first_.key) reading.insert({{"key", key_.text}, {"key_position", std::to_string(*first_.key)}});
    return reading;
  }

  std::string place_of(const TableRow& row) const {
    return fmt::format("{}, line {} (row {})", files_.path(row.file), row.line, row.row);
  }

  std::string place_of(const TableRow& row, Index position) {
    return fmt::format("{}, column {}", place_of(row), columns_in(files_.layout(row.file)).describe(position));
  }

  std::string name_in(const TableRow& row, Index position) {
    std::string name = row.cells[position].unescaped();
    check_name(name, [&] { return place_of(row, position); });
    return name;
  }

  void keep_key(const TableRow& row, Index position, int thread) {
    const std::string name = name_in(row, position);
    auto* const letters = static_cast<char*>(key_letters_[thread].allocate(name.size() + 1, 1));
    keys_[row.row - mine_.begin] = {letters, name.copy(letters, name.size())};
  }

  std::optional<Array> keys() const {
    if (!first_.key) return std::nullopt;
    Array keys = Array::of_row_texts(comm_, mine_.size(), [&](Index row) { return keys_[row]; });
    keys.column_names = {first_.chosen.names.empty() ? "key" : key_.text};
    return keys;
  }

  /// Makes every column with text in it categorical. In one of mostly numbers, the text may be a slip.
  void find_text_columns() {
    const Index columns = first_.chosen.count;
    struct Seen {
      Index numbers = 0;
      Index texts = 0;
      Index first_text_row = std::numeric_limits<Index>::max();
      std::string first_text;
    };
    std::vector<std::vector<Seen>> seen(thread_count(), std::vector<Seen>(columns));
    comm_.together([&] {
      files_.for_each_row(mine_, [&](const TableRow& row, int thread) {
        const std::vector<Index>& positions = selections_.at(row.file).positions;
        for (Index column = 0; column < columns; ++column) {
          const std::string_view text = row.cells[positions[column]].text;
          const Cell::Kind kind = parse_cell(text, {}).kind;
          Seen& own = seen[thread][column];
          if (kind != Cell::Kind::missing) ++(kind == Cell::Kind::text ? own.texts : own.numbers);
          if (kind != Cell::Kind::text || row.row > own.first_text_row) continue;
          own.first_text_row = row.row;
          own.first_text = fmt::format("{}: {}", place_of(row, positions[column]), in_quotes(text));
        }
      });
    });
    std::vector<Index> counts(2 * columns);
    for (const std::vector<Seen>& some : seen) {
      for (Index column = 0; column < columns; ++column) {
        counts[2 * column] += some[column].numbers;
        counts[2 * column + 1] += some[column].texts;
      }
    }
    comm_.sum(counts);
    for (Index column = 0; column < columns; ++column) {
      const Index texts = counts[2 * column + 1];
      first_.categorical[column] = texts > 0;
      if (texts == 0 || texts >= counts[2 * column]) continue;
      const Seen& first =
          (*std::ranges::min_element(seen, {}, [&](const auto& some) { return some[column].first_text_row; }))[column];
      doubtful_[column] =
          comm_.gather_all(first.texts > 0 ? std::vector{first.first_text} : std::vector<std::string>()).front();
    }
  }

  /// Takes a pass of its own, as the categories decide the width of a row.
  std::vector<std::vector<std::string>> find_categories() {
    if (first_.is_automatic) find_text_columns();
    const std::vector<bool>& categorical = first_.categorical;
    if (std::count(categorical.begin(), categorical.end(), true) == 0) return {};
    CategorySurvey survey;
    comm_.together([&] {
      files_.for_each_row(mine_, [&](const TableRow& row, int thread) {
        const std::vector<Index>& positions = selections_.at(row.file).positions;
        for (Index column = 0; column < first_.chosen.count; ++column) {
          const Index position = positions[column];
          const auto place = [&] { return place_of(row, position); };
          if (categorical[column]) survey.add(column, row.cells[position].unescaped(), thread, std::cref(place));
        }
      });
    });
    std::vector<std::vector<std::string>> categories = survey.settle(comm_, source_, first_);
    for (const auto& [column, text] : doubtful_) {
      constexpr std::size_t few = 20;
      if (categories[column].size() > few)
        refuse("{} is text in a column of mostly numbers; mend it, or list the 'categorical' columns by name", text);
      comm_.warn(text + " is text in a column of mostly numbers, so all its values are taken for categories");
    }
    return categories;
  }

  /// A known `mark` makes it the second reading, in which only numbers can change.
  void parse(RowSink& sink, Element precision, DecimalSurvey* survey, DecimalMark mark) {
    const bool is_first = mark == DecimalMark::unknown;
    std::vector<std::string> totals(files_.offsets().size());
    unknown_categories_ = 0;
    comm_.together([&] {
      with_real(precision, [&](auto zero) {
        files_.for_each_row(mine_, [&](const TableRow& row, int thread) {
          const Selection& selection = selections_.at(row.file);
          const TableLayout& layout = files_.layout(row.file);
          const Index here = row.row - mine_.begin;
          parse_row(row, selection, is_first ? layout.numbers : NumberStyle{mark}, survey, thread,
                    sink.place_of<decltype(zero)>({here, here + 1}, thread));
          if (selection.key && is_first) keep_key(row, *selection.key, thread);
          if (row.row + 1 == files_.offsets()[row.file + 1] && looks_like_totals(row)) totals[row.file] = place_of(row);
        });
      });
      sink.flush();
    });
    std::erase(totals, "");
    totals_ = totals;
  }

  template <class T>
  void parse_row(const TableRow& row, const Selection& selection, NumberStyle style, DecimalSurvey* survey, int thread,
                 T* into) {
    for (Index column = 0; column < selection.chosen.count; ++column) {
      const Index position = selection.positions[column];
      if (!categories_.empty() && categories_[column].size() > 0) {
        into = encode(row, position, categories_[column], into);
        continue;
      }
      const std::string_view text = row.cells[position].text;
      const Cell cell = parse_cell(text, style);
      if (cell.kind == Cell::Kind::text || (cell.kind == Cell::Kind::missing && !fills_))
        refuse_cell(place_of(row), files_.layout(row.file), position, text, request_);
      if (survey != nullptr) survey->note(text, style, row.row, thread, [&] { return place_of(row, position); });
      *into++ = cell.kind == Cell::Kind::number ? static_cast<T>(cell.value) : std::numeric_limits<T>::quiet_NaN();
    }
  }

  static bool looks_like_totals(const TableRow& row) {
    const std::string first = lowercase(row.cells.front().text);
    return first == "total" || first == "totals" || first == "grand total" || first == "sum";
  }

  /// One-hot; a missing or unknown category sets no column. Returns the place after them.
  template <class T>
  T* encode(const TableRow& row, Index position, const NamePlaces& categories, T* into) {
    const std::string name = row.cells[position].unescaped();
    if (name.empty() && !fills_) refuse_cell(place_of(row), files_.layout(row.file), position, name, request_);
    std::fill_n(into, categories.size(), T{0});
    if (const std::optional<Index> found = categories.find(name)) {
      into[*found] = 1;
    } else if (!name_in(row, position).empty()) {
      ++unknown_categories_;
    }
    return into + categories.size();
  }

  const Communicator& comm_;
  const Source& source_;
  const DenseRequest& request_;
  TableHints hints_;
  TableFiles files_;
  Range mine_;
  bool fills_;
  /// The first file with rows, and its columns.
  Index first_file_ = 0;
  Selection first_;
  ColumnName key_;
  std::map<Index, Selection> selections_;
  std::vector<NamePlaces> categories_;
  /// For each column of mostly numbers, the first cell that is none.
  std::map<Index, std::string> doubtful_;
  std::atomic<Index> unknown_categories_ = 0;
  Values<std::string_view> keys_;
  /// One for each thread.
  struct alignas(64) Letters : std::pmr::monotonic_buffer_resource {};
  std::vector<Letters> key_letters_;
  /// The places of rows that look like totals.
  std::vector<std::string> totals_;
};

}  // namespace

Dense read_table_source(const Communicator& comm, const Source& source, const DenseRequest& request) {
  return TableReader(comm, source, request, false).read();
}

std::vector<std::string> read_table_texts(const Communicator& comm, const Source& source, RowOrigin& origin) {
  const DenseRequest plain;
  return TableReader(comm, source, plain, true).read_texts(origin);
}

}  // namespace quinkit
