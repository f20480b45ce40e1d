#include "io/store/export.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <numeric>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/columnar/columnar_writer.hpp"
#include "io/pending_file.hpp"
#include "io/store/run_file.hpp"

namespace quinkit {
namespace {

/// Ragged text gets the width of the longest.
Element npy_element(const StoredArray& stored) {
  if (stored.element() != ragged_text) return stored.element();
  Element element{Element::Kind::text, 1};
  stored.stream({0, stored.total_rows()}, [&](const Array& slab) {
    for (Index row = 0; row < slab.rows().size(); ++row)
      element.bytes = std::max(element.bytes, std::ssize(slab.text(row)));
  });
  return element;
}

void write_npy(std::ostream& out, const StoredArray& stored) {
  const Element element = npy_element(stored);
  const char kind = element.kind == Element::Kind::text ? 'S' : element.name().front();  // as in float, int and complex
  out << npy_header({kind, static_cast<int>(element.bytes)}, stored.shape());
  stored.verify(stored.stream({0, stored.total_rows()}, [&](const Array& slab) {
    if (slab.element() != ragged_text) {
      out.write(slab.data<char>(), slab.rows().size() * slab.row_bytes());
      return;
    }
    for (std::string text : slab.texts()) {
      text.resize(element.bytes);
      out << text;
    }
  }));
}

/// A result as a table: its rows' keys, its own columns, and for pairs their scores.
class ResultTable {
 public:
  ResultTable(const StoredStage& stage, const std::string& name, const StoredArray& stored, bool with_names)
      : stage_(stage), stored_(stored), names_(stored.column_names()) {
    const std::string own = split(name, '/').back();
    if (const std::string scores = name.substr(0, name.size() - own.size()) + "scores";
        own == "pairs" && stage.has(scores)) {
      if (names_.empty()) names_ = {"first", "second"};
      scores_ = scores;
    }
    is_named_ = !names_.empty() || !stored.row_keys().empty();
    const Index width = row_width(stored.shape());
    for (Index column = std::ssize(names_); column < width; ++column)
      names_.push_back(width == 1 ? own : fmt::format("{}_{}", own, column));
    const auto names_in = [&](const std::string& keys) {
      return with_names && stage.has(keys) ? std::optional(stage.read(keys)) : std::nullopt;
    };
    value_names_.assign(width, names_in(stored.value_names()));
    if (!scores_.empty() && names_.front() == "query")
      value_names_.front() = names_in(name.substr(0, name.size() - own.size()) + "queries/keys");
  }

  /// Whether the input named its rows or columns.
  bool is_named() const { return is_named_; }

  std::vector<AddedColumn> columns_of(const Array& slab) const {
    std::vector<AddedColumn> columns;
    if (const std::string keys = stored_.row_keys(); !keys.empty()) {
      stage_.with_array(keys, [&](const StoredArray& stored) {
        columns.push_back(
            {stored.column_names().empty() ? "key" : stored.column_names().front(), stored.read(slab.rows())});
      });
    }
    for (Index column = 0; column < slab.width(); ++column)
      columns.push_back({names_[column], slab, column, value_names_[column]});
    if (!scores_.empty())
      stage_.with_array(scores_,
                        [&](const StoredArray& stored) { columns.push_back({"score", stored.read(slab.rows())}); });
    return columns;
  }

  std::vector<AddedColumn> header() const { return columns_of(stored_.read({0, stored_.shape().empty() ? 1 : 0})); }

  void for_each_slab(const std::function<void(const std::vector<AddedColumn>&, Index rows)>& visit) const {
    if (!scores_.empty())
      stage_.with_array(scores_, [](const StoredArray& stored) {
        stored.verify(stored.stream({0, stored.total_rows()}, [](const Array&) {}));
      });
    stored_.verify(stored_.stream({0, stored_.total_rows()},
                                  [&](const Array& slab) { visit(columns_of(slab), slab.rows().size()); }));
  }

 private:
  const StoredStage& stage_;
  const StoredArray& stored_;
  std::vector<std::string> names_;
  bool is_named_ = false;
  std::string scores_;
  std::vector<std::optional<Array>> value_names_;
};

void write_csv(std::ostream& out, const ResultTable& table) {
  std::vector<std::string> cells;
  for (const AddedColumn& column : table.header()) cells.push_back(csv_cell(column.name));
  if (table.is_named()) out << csv_line(cells, ",");
  table.for_each_slab([&](const std::vector<AddedColumn>& columns, Index rows) {
    for (Index row = 0; row < rows; ++row) {
      std::ranges::transform(columns, cells.begin(), [&](const AddedColumn& column) { return as_csv(column.at(row)); });
      out << csv_line(cells, ",");
    }
  });
}

void write_parquet(const std::string& destination, const ResultTable& table) {
  require_arrow(destination);
  const PendingFile file(destination);
  const std::unique_ptr<ParquetWriter> writer = open_parquet_writer(file.temporary(), {}, table.header());
  table.for_each_slab([&](const std::vector<AddedColumn>& columns, Index count) {
    std::vector<Index> rows(count);
    std::ranges::iota(rows, 0);
    writer->write("", columns, rows);
  });
  writer->close();
  file.commit();
}

}  // namespace

void export_result(const std::string& run_file, const std::string& result, const std::string& destination, bool names) {
  const std::string extension = lowercase(std::filesystem::path(destination).extension().string());
  if (extension != ".csv" && extension != ".npy" && extension != ".parquet")
    refuse("{}: the file to export to must end in .csv, .parquet or .npy", destination);
  const std::vector<std::string> path = split(result.starts_with('/') ? result.substr(1) : result, '/');
  if (path.size() < 2) refuse("{} must be STAGE/RESULT, such as clusters/labels", in_quotes(result));
  const StoredStage stage(find_finished_stage(run_file, path.front()));

  const std::string name = join({path.begin() + 1, path.end()}, "/");
  stage.with_array(name, [&](const StoredArray& stored) {
    if (names && (extension == ".npy" || stored.value_names().empty())) {
      refuse(
          "--names is for a .csv or .parquet file of actions, or of neighbors, pairs or groups among rows that have a "
          "'key'; {} is not that",
          in_quotes(result));
    }
    if (extension == ".parquet") return write_parquet(destination, {stage, name, stored, names});
    PendingStream file(destination);
    extension == ".npy" ? write_npy(file.stream(), stored) : write_csv(file.stream(), {stage, name, stored, names});
    file.commit();
  });
}

}  // namespace quinkit
