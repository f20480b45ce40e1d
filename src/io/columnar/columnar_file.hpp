#pragma once

// Parquet files, and Arrow's files and streams, without Arrow's headers. A build that lacks Arrow refuses them.

#include <memory>
#include <optional>

#include "io/formats/array_file.hpp"
#include "io/rewrite/value.hpp"
#include "io/source/hive_partition.hpp"

namespace quinkit {

/// A column, or one inside a column of records, whose name is then dotted.
struct ColumnarField {
  enum class Kind { number, text, other };

  std::string name;
  /// Dates and times count as text.
  Kind kind = Kind::other;
  Scalar scalar;
  /// A list of numbers has the width of its first row; any other field has width 1.
  bool is_list = false;
  Index width = 1;
  /// Whether it is Arrow's type for a column that has only nulls. That counts as a number, but may stand for text.
  bool is_null_type = false;
  /// Whether it is a pandas index or a partition key, which is read only if a key names it.
  bool is_index = false;
  /// For messages.
  std::string type;
};

/// One field in some rows.
struct FieldValues {
  /// Row after row.
  const std::byte* numbers = nullptr;
  std::vector<std::string_view> texts;
  /// For each value, or empty if none is null.
  std::vector<bool> nulls;
  /// For decimals, which may have more digits than `numbers` hold.
  std::function<std::string(Index)> spell_exactly;

  bool is_null(Index at) const { return !nulls.empty() && nulls[at]; }
};

struct ColumnarBatch {
  Range rows;
  std::vector<FieldValues> fields;
  std::shared_ptr<const void> owner;
};

/// Keeps no file open, and threads may share it. All members refuse a file that is damaged.
class ColumnarFile {
 public:
  virtual ~ColumnarFile() = default;

  /// Gives a few megabytes at each call, and then nothing. Refuses lists of another length than the first.
  virtual std::function<std::optional<ColumnarBatch>()> read(Range rows, const std::vector<Index>& wanted) const = 0;
  /// With all columns.
  virtual void for_each_row(const RowVisitor& visit) const = 0;

  Index rows() const { return starts.back(); }

  std::vector<ColumnarField> fields;
  /// The rows at which reading can start without passing others, and last the number of rows.
  std::vector<Index> starts;
};

/// The keys of `partition` are further columns of text.
std::shared_ptr<const ColumnarFile> open_columnar(const std::string& path, const HivePartition& partition);

/// For `quinkit info`.
std::string arrow_version();

}  // namespace quinkit
