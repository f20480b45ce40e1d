#pragma once

// Lets each rank find its own rows of a table without any rank parsing the whole of it.

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/communicator.hpp"
#include "io/table/layout.hpp"

namespace quinkit {

/// One row, as it is handed to a visitor.
struct TableRow {
  /// Over all files, from 0.
  Index row = 0;
  Index file = 0;
  Index line = 0;
  /// One for each column.
  std::span<const Field> cells;
};

/// The rows of one or more table files, in order.
class TableFiles {
 public:
  /// Counts the rows, the ranks and their threads taking a range of bytes each. Collective.
  TableFiles(const Communicator& comm, std::vector<std::string> paths, TableHints hints);

  /// The first row of each file, and last the number of rows.
  const std::vector<Index>& offsets() const { return offsets_; }
  const std::string& path(Index file) const { return paths_[file]; }
  /// Reads the start of the file the first time; after that, threads may call it.
  const TableLayout& layout(Index file);

  /// Calls `visit(row, thread)` for each of `rows` on the host's threads. Refuses a ragged row.
  void for_each_row(Range rows, const std::function<void(const TableRow&, int)>& visit);

  /// Points out the lines that a user may take for rows, though they are none. Collective.
  void warn_of_skipped_lines(const Communicator& comm);

 private:
  /// Lines of one kind that are no rows.
  struct Skipped {
    Index count = 0;
    /// Within the chunk.
    Index first_line = 0;

    void add(Skipped later) { *this = {count + later.count, count > 0 ? first_line : later.first_line}; }
  };

  /// Whole records, of about a megabyte.
  struct Chunk {
    Index file = 0;
    Range bytes;
    Range rows;
    Range lines;
    /// Empty rows before the chunk's last row, and after it.
    Skipped gaps;
    Skipped last_gap;
    Skipped commented_rows;
  };

  std::vector<Chunk> scan(Index file, Range bytes) const;
  std::vector<Chunk> scan_in_pieces(const Communicator& comm);
  void rescan_misread_files(const Communicator& comm);
  void parse(const Chunk& chunk, std::string_view text, Range rows,
             const std::function<void(const TableRow&)>& visit) const;

  std::vector<std::string> paths_;
  TableHints hints_;
  std::map<Index, TableLayout> layouts_;
  std::vector<Chunk> chunks_;
  std::vector<Index> offsets_;
};

}  // namespace quinkit
