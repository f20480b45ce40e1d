#pragma once

// Matrix Market files as sparse rows.

#include "core/row_batch.hpp"
#include "io/formats/matrix_market.hpp"

namespace quinkit {

/// Refuses a matrix of complex numbers.
MatrixMarketHeader read_real_matrix_header(const std::string& path);

/// This rank's share of the files' rows; a feature is a column's number as written, from 1. Sets `offsets` to each
/// file's first row, and last the number of rows. Collective.
std::vector<RowBatch> read_matrix_rows(const Communicator& comm, const std::vector<std::string>& paths,
                                       bool keeps_values, std::vector<Index>& offsets);

}  // namespace quinkit
