#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/communicator.hpp"

namespace quinkit {

struct MatrixMarketHeader {
  enum class Symmetry { general, symmetric, skew, hermitian };

  /// Otherwise every value is listed, column by column.
  bool has_coordinates = true;
  bool is_complex = false;
  /// Entries have no value, and stand for 1.
  bool is_pattern = false;
  Symmetry symmetry = Symmetry::general;
  Index rows = 0;
  Index columns = 0;
  Index entries = 0;
  Index body_byte = 0;
  /// From 1.
  Index body_line = 0;
};

/// Its row and column count from 0.
struct MatrixEntry {
  Index row;
  Index column;
  double real;
  double imaginary;
};

MatrixMarketHeader read_matrix_market_header(const std::string& path);

/// The ranks parse a range of bytes each, in rounds, and each entry and any mirror image of it goes to `take` on the
/// rank that `owner` names. Entries arrive in the file's order. Collective.
void read_matrix_market_entries(const Communicator& comm, const std::string& path, const MatrixMarketHeader& header,
                                const std::function<int(Index row, Index column)>& owner,
                                const std::function<void(std::span<const MatrixEntry>)>& take);

}  // namespace quinkit
