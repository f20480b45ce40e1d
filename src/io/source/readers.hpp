#pragma once

// The readers behind read_dense. Each is collective, sets all of a Dense but its fill and scale, and leaves NaN where
// a value is missing.

#include "io/source/dense.hpp"
#include "io/table/layout.hpp"

namespace quinkit {

class JsonLine;

Dense read_table_source(const Communicator& comm, const Source& source, const DenseRequest& request);
ArrayOutline outline_table_source(const Communicator& comm, const Source& source, const DenseRequest& request);
/// With `as_text`, the chosen columns are read as names. It refers to its arguments.
TableHints table_hints(const Source& source, const DenseRequest& request, bool as_text);
/// What a table's file must provide for the request's model, if it has one.
std::optional<RequiredColumns> table_columns_of_model(const DenseRequest& request);
inline Columns columns_in(const TableLayout& layout) { return {layout.fields.size(), layout.names}; }
[[noreturn]] void refuse_cell(const std::string& place, const TableLayout& layout, Index column, std::string_view text,
                              const DenseRequest& request);

/// The one chosen column as text, for this rank's even share of the rows.
std::vector<std::string> read_table_texts(const Communicator& comm, const Source& source, RowOrigin& origin);
std::vector<std::string> read_array_texts(const SourceContext& context, const Source& source, RowOrigin& origin);
std::vector<std::string> read_columnar_texts(const Communicator& comm, const Source& source, RowOrigin& origin);
void check_one_column(const Source& source, Index columns);

Dense read_columnar_source(const Communicator& comm, const Source& source, const DenseRequest& request);
ArrayOutline outline_columnar_source(const Communicator& comm, const Source& source, const DenseRequest& request);

Dense read_json_source(const Communicator& comm, const Source& source, const DenseRequest& request);
ArrayOutline outline_json_source(const Communicator& comm, const Source& source, const DenseRequest& request);
/// Calls `visit(record, estimated_rows)` from the source's start, until it returns false. Not collective.
void for_first_records(const Source& source, const std::function<bool(const JsonLine&, Index)>& visit);

/// Binary files, and earlier stages' results.
Dense read_array_source(const SourceContext& context, const Source& source, const DenseRequest& request);
ArrayOutline outline_array_source(const Communicator& comm, const Source& source, const DenseRequest& request);

Dense generate_source(const SourceContext& context, const Source& source, const DenseRequest& request);
ArrayOutline outline_generated_source(const Source& source);

/// Refuses or fills values that are not finite, and scales.
void prepare_values(const Communicator& comm, const Source& source, const DenseRequest& request, Dense& dense);

/// The precision to compute in, given the one that follows from the input's type.
Element chosen_precision(const Source& source, const DenseRequest& request, Element natural);
/// This rank's rows of a matrix, or a refusal if they will not fit in memory. Collective.
Array allocate_rows(const Communicator& comm, const Source& source, Element element, const Shape& shape, Range mine);
/// Refuses rows too wide for the numbers that every rank keeps for each column.
void check_width(const std::string& label, Index columns);
std::optional<RequiredColumns> columns_of_model(const DenseRequest& request);
/// Whether `prepare_values` may do more than check.
bool changes_values(const Source& source, const DenseRequest& request);
/// Whether a missing value stays NaN.
bool keeps_missing(const Source& source, const DenseRequest& request);
/// Ends the error about a missing value. Imputing would bias a fit.
const char* get_missing_value_advice(const DenseRequest& request);
/// Whether it is filled or kept, and not refused.
bool fills_missing(const Source& source, const DenseRequest& request);

}  // namespace quinkit
