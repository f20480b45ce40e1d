#pragma once

// A source of one column whose values are names, such as classes or actions.

#include "io/source/dense.hpp"

namespace quinkit {

struct Labels : RowOrigin {
  /// The distinct ones: by value if all are numbers, and otherwise in byte order.
  std::vector<std::string> names;
  /// [rows] of int32, positions among the names, in even shares.
  Array codes;
};

inline constexpr Index most_labels = 100'000;

/// Collective.
Labels read_labels(const SourceContext& context, const Settings& source);

/// Turns a table in long form into one with a row for each key and a column for each label. The ranks' rows are
/// uneven. A pair that is absent gets the values' fill, and is refused if they have none. Collective.
Dense pivot(const Communicator& comm, const Labels& labels, const Dense& values);

}  // namespace quinkit
