#pragma once

// The readers behind read_sparse for documents and for stored matrices. Each gives this rank's rows, and sets the
// offsets and the entry "key" of `sparse`. All are collective.

#include "core/row_batch.hpp"
#include "io/source/documents.hpp"
#include "io/source/sparse.hpp"

namespace quinkit {

std::vector<RowBatch> read_documents(const DocumentReader& reader, bool keeps_values, Sparse& sparse);

/// A feature is a column's position, from 0.
std::vector<RowBatch> read_compressed_rows(const Communicator& comm, const Source& source, const SparseRequest& request,
                                           Sparse& sparse);

SparseOutline outline_compressed_rows(const Communicator& comm, const Source& source);

}  // namespace quinkit
