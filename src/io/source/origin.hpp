#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/array.hpp"

namespace quinkit {

/// What a source's rows are called, and where they came from.
struct RowOrigin {
  /// The names of the rows, distributed like them.
  std::optional<Array> keys;
  /// A name for each file, and its first row. The offsets end with the number of rows.
  std::vector<std::string> files;
  std::vector<Index> offsets;
  bool sharded = false;

  /// Such as "x.npy, row 877", for messages.
  std::string place_of(Index row) const;
  /// Adds `keys`, `source/files` and `source/offsets` where they apply, with `prefix` before each name.
  void save_origin(Arrays& results, const std::string& prefix = "") const;
};

/// The names of this rank's rows, under a heading. Collective.
Array as_keys(const Communicator& comm, const std::vector<std::string>& names, const std::string& heading);

}  // namespace quinkit
