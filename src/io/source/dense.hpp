#pragma once

// Dense sources: a matrix of numbers, each rank reading and holding one contiguous share of its rows.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/row_stream.hpp"
#include "io/source/encoding.hpp"
#include "io/source/origin.hpp"
#include "io/source/source.hpp"

namespace quinkit {

struct Dense : RowOrigin {
  /// [rows, columns] of float32 or float64, all finite. Further axes of the input are flattened into the columns.
  Array values;
  /// As the input had it, with the rows of all shards.
  Shape shape;
  /// If so, `values` has each number's real and imaginary part in turn.
  bool is_complex = false;
  Encoding encoding;
  /// Where `values` are. Only a request that allows it gets them on the GPU.
  Memory memory = Memory::host;
  /// Set if the reader has found all of them finite.
  bool is_checked = false;
  /// Set if the request allows it and they are narrow or do not fit. `values` then has only their shape.
  std::optional<RowStream> stream;

  Element element() const { return is_complex ? values.element().as_complex() : values.element(); }
};

/// Where a rank's rows fit beside the work on them.
struct Fit {
  bool on_host = true;
  bool on_gpu = false;
};

/// Of a task that can take its rows from a stream.
struct Streaming {
  /// Takes the rows and columns of a rank, and the bytes of a value as it is computed with and as it is stored.
  std::function<Fit(Index, Index, Index, Index)> fit_of;
  /// The folder for rows that cannot be read again cheaply.
  std::string scratch;
};

struct DenseRequest {
  /// Treats the rows as a saved model's training rows were.
  const Encoding* trained = nullptr;
  /// In place of the precision that follows from the input's type; the source's own key still overrides it.
  std::optional<Element> precision;
  /// The input may be complex or empty, and its outline keeps all its axes.
  bool matrices = false;
  /// Leaves out the columns that the task has no use for, whatever they hold.
  Narrowing narrowing;
  /// Columns that the task looks for by name, which show the header for what it is.
  std::vector<std::string> names;
  /// The task only hands the values to a solver, so they may be read straight to a GPU.
  bool to_gpu = false;
  const Streaming* streaming = nullptr;
  /// The task goes only by the order of a column's values, and takes NaN for one that is missing. Unless the source
  /// says what to do with those, they stay, and the columns are not scaled.
  bool is_by_order = false;
  /// The task omits the rows that have NaN, which `missing: drop` leaves in place.
  bool drops_rows = false;

  /// An outline has only the word that there is a model.
  bool knows_model() const { return trained != nullptr && trained->columns.count > 0; }
};

/// Collective.
Dense read_dense(const SourceContext& context, const Settings& source, const DenseRequest& request = {});

/// What can be known of an array without reading or computing it.
struct ArrayOutline {
  Shape shape;
  Element element;
  /// False for a table, whose rows are estimated from its size, and for what is derived from one.
  bool exact = true;
  /// If they are known for certain, which they may be where the rows are not.
  std::optional<Columns> columns;
  bool may_have_keys = true;
  /// What messages call a source.
  std::string label;
  /// Set if there may be far more columns, since categories show only when all rows are read.
  bool may_be_wider = false;
  /// For a result with a row for each of a source's other than the stage's main one, that source's key.
  std::string rows_of;
  /// For a source: the fewest bits that hold its values, and whether it can be read again cheaply.
  Stored stored = Stored::wide;
  bool is_plain = false;

  double bytes() const;
  /// A result with one value for each of these rows.
  ArrayOutline one_per_row(Element of) const;
};

/// The outline of "STAGE/RESULT", or a refusal that blames `key`.
const ArrayOutline& require_result(const Outlines& earlier, const std::string& name, const Settings& settings,
                                   std::string_view key);

/// Refuses the source under `key` if it is certain not to join with `main`.
void check_rows_match(const Settings& stage, std::string_view key, const ArrayOutline& main, const ArrayOutline& other);

/// Checks a source's keys against its files' headers. Its cells are left unchecked if a model's encoding will apply.
/// Collective.
ArrayOutline outline_dense(const Communicator& comm, const Settings& source, const Outlines& earlier,
                           const DenseRequest& request = {});

}  // namespace quinkit
