#include "io/table/chunks.hpp"

#include <limits>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/threads.hpp"
#include "io/file_stamp.hpp"

namespace quinkit {
namespace {

constexpr Index chunk_bytes = Index{1} << 20;
constexpr Index piece_bytes = 4 * chunk_bytes;
constexpr Index file_end = std::numeric_limits<Index>::max();

/// The first byte at or after `byte` that starts a line.
Index next_line_start(ByteFile& file, Index byte, char line_end) {
  constexpr Index step = 1 << 16;
  for (Index at = byte - 1;; at += step) {
    const std::string text = file.read_some(at, step);
    const std::size_t found = text.find(line_end);
    if (found != std::string::npos) return at + static_cast<Index>(found) + 1;
    if (std::ssize(text) < step) return at + std::ssize(text);
  }
}

}  // namespace

TableFiles::TableFiles(const Communicator& comm, std::vector<std::string> paths, TableHints hints)
    : paths_(std::move(paths)), hints_(std::move(hints)), offsets_(paths_.size() + 1) {
  chunks_ = comm.gather_all(scan_in_pieces(comm));
  rescan_misread_files(comm);
  for (std::size_t i = 0; i < chunks_.size(); ++i) {
    Chunk& chunk = chunks_[i];
    offsets_[chunk.file + 1] += chunk.rows.size();
    if (i == 0) continue;
    const Chunk& before = chunks_[i - 1];
    chunk.rows = {before.rows.end, before.rows.end + chunk.rows.size()};
    if (before.file == chunk.file) chunk.lines = {before.lines.end, before.lines.end + chunk.lines.size()};
  }
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
}

const TableLayout& TableFiles::layout(Index file) {
  if (!layouts_.contains(file))
    (layouts_[file] = find_layout(paths_[file], hints_)).sample = std::vector<TableLayout::Row>();
  return layouts_.at(file);
}

/// The records that start within `bytes`, on the guess that the first line there starts one. Each chunk counts its
/// rows and lines from 0. A record that is too long ends the scan with a chunk that runs to `file_end`.
std::vector<TableFiles::Chunk> TableFiles::scan(Index file, Range bytes) const {
  const TableLayout& table = layouts_.at(file);
  ByteFile input(paths_[file], hints_.decoding);
  if (!input.is_plain() && bytes.begin > 0) return {};  // a packed file is read through by its first piece
  if (!input.is_plain()) bytes.end = file_end;
  Index start = table.body_byte;
  if (bytes.begin > start) start = next_line_start(input, bytes.begin, table.punctuation.line_end);

  std::vector<Chunk> chunks;
  std::vector<Field> scratch;
  std::string text;
  for (bool more = true; more && start < bytes.end;) {
    const Index wanted = std::max(chunk_bytes, std::ssize(text));
    const std::string added = input.read_some(start + std::ssize(text), wanted);
    more = std::ssize(added) == wanted;
    text += added;
    Chunk chunk{file, {start, start}};
    while (chunk.bytes.end < bytes.end && chunk.bytes.size() < std::ssize(text)) {
      const Record record =
          next_record<measure_record>(table, std::string_view(text).substr(chunk.bytes.size()), scratch);
      if (!record.ended && more) break;
      if (record.kind == Record::Kind::values) {
        if (chunk.last_gap.count > 0) chunk.gaps.add(std::exchange(chunk.last_gap, {}));
      } else if (record.kind != Record::Kind::comment) {
        (record.kind == Record::Kind::empty ? chunk.last_gap : chunk.commented_rows).add({1, chunk.lines.end});
      }
      chunk.bytes.end += record.bytes;
      chunk.rows.end += record.kind == Record::Kind::values ? 1 : 0;
      chunk.lines.end += record.lines;
    }
    text.erase(0, chunk.bytes.size());
    start = chunk.bytes.end;
    if (chunk.bytes.size() > 0) chunks.push_back(chunk);
    if (start < bytes.end && std::ssize(text) > longest_record) {
      chunks.push_back({file, {start, file_end}});
      break;
    }
  }
  return chunks;
}

std::vector<TableFiles::Chunk> TableFiles::scan_in_pieces(const Communicator& comm) {
  std::vector<Chunk> pieces;
  const std::vector<FileStamp> stamps = stamp_files(comm, paths_);
  for (Index file = 0; file < std::ssize(paths_); ++file) {
    for (Index at = 0; at < stamps[file].size; at += piece_bytes) pieces.push_back({file, {at, at + piece_bytes}});
  }
  const Range mine = comm.my_share(std::ssize(pieces));
  std::vector<std::vector<Chunk>> found(mine.size());
  comm.together([&] {
    for (Index piece = mine.begin; piece < mine.end; ++piece) layout(pieces[piece].file);
    for_each_block("quinkit::count_rows", mine.size(), 1, [&](Range block, int) {
      const Chunk& piece = pieces[mine.begin + block.begin];
      found[block.begin] = scan(piece.file, piece.bytes);
    });
  });
  std::vector<Chunk> chunks;
  for (const std::vector<Chunk>& some : found) chunks.insert(chunks.end(), some.begin(), some.end());
  return chunks;
}

/// A piece that began inside a quoted field does not meet the piece before it. Such a file is scanned again in one go.
void TableFiles::rescan_misread_files(const Communicator& comm) {
  std::set<Index> misread;
  for (std::size_t i = 0; i < chunks_.size(); ++i) {
    const Chunk& chunk = chunks_[i];
    const bool meets = i == 0 || chunks_[i - 1].file != chunk.file || chunks_[i - 1].bytes.end == chunk.bytes.begin;
    if (!meets || chunk.bytes.end == file_end) misread.insert(chunk.file);
  }
  if (misread.empty()) return;
  std::vector<Chunk> rescanned;
  comm.together([&] {
    for (const Index file : misread) {
      if (file % comm.size() != comm.rank()) continue;
      Index line = layout(file).body_line;
      for (const Chunk& chunk : scan(file, {0, file_end})) {
        if (chunk.bytes.end == file_end) {
          refuse("{}, line {}: the row is longer than {} MiB; look for a quote that is not closed", paths_[file], line,
                 longest_record >> 20);
        }
        line += chunk.lines.size();
        rescanned.push_back(chunk);
      }
    }
  });
  std::erase_if(chunks_, [&](const Chunk& chunk) { return misread.contains(chunk.file); });
  for (const Chunk& chunk : comm.gather_all(rescanned)) chunks_.push_back(chunk);
  std::stable_sort(chunks_.begin(), chunks_.end(), [](const Chunk& a, const Chunk& b) { return a.file < b.file; });
}

void TableFiles::parse(const Chunk& chunk, std::string_view text, Range rows,
                       const std::function<void(const TableRow&)>& visit) const {
  const TableLayout& table = layouts_.at(chunk.file);
  const std::string& path = paths_[chunk.file];

  std::vector<Field> fields;
  TableRow row{chunk.rows.begin, chunk.file, table.body_line + chunk.lines.begin};
  while (row.row < std::min(rows.end, chunk.rows.end)) {
    if (text.empty()) refuse("{}: changed while it was being read", path);
    const bool wanted = row.row >= rows.begin;
    const Record record = wanted ? next_record(table, text, fields) : next_record<measure_record>(table, text, fields);
    if (record.kind == Record::Kind::values && wanted) {
      if (!is_whole_row(table, record, fields))
        refuse_row(fmt::format("{}, line {} (row {})", path, row.line, row.row), table, record, fields);
      row.cells = std::span(fields).subspan(table.fields.begin, table.fields.size());
      visit(row);
    }
    row.row += record.kind == Record::Kind::values ? 1 : 0;
    row.line += record.lines;
    text.remove_prefix(record.bytes);
  }
}

void TableFiles::warn_of_skipped_lines(const Communicator& comm) {
  const auto warn = [&](std::string_view noun, std::string_view consequence, const auto& skipped_in) {
    Index count = 0;
    std::string place;
    for (const Chunk& chunk : chunks_) {
      const Skipped skipped = skipped_in(chunk);
      if (skipped.count > 0 && count == 0)
        place = fmt::format("{}, line {}", paths_[chunk.file],
                            layout(chunk.file).body_line + chunk.lines.begin + skipped.first_line);
      count += skipped.count;
    }
    if (count > 0)
      comm.warn(fmt::format("{}: from here on, {} left out{}", place,
                            counted(count, noun) + (count == 1 ? " is" : " are"), consequence));
  };
  comm.on_root([&] {
    warn("empty row", ", so later rows and their results move up; name the rows with 'key' to match them",
         [&](const Chunk& chunk) {
           Skipped gaps = chunk.gaps;
           if (chunk.rows.end < offsets_[chunk.file + 1]) gaps.add(chunk.last_gap);
           return gaps;
         });
    warn("line",
         " for starting with '#', despite having the table's cells; to keep such a row, put its first cell in quotes",
         [](const Chunk& chunk) { return chunk.commented_rows; });
  });
}

void TableFiles::for_each_row(Range rows, const std::function<void(const TableRow&, int)>& visit) {
  std::vector<const Chunk*> wanted;
  for (const Chunk& chunk : chunks_) {
    if (overlap(chunk.rows, rows).size() > 0) wanted.push_back(&chunk);
  }
  // One thread reads, in order, as a packed file needs; then all threads parse.
  const Index batch = std::min(8 * thread_count(), 64);
  std::vector<std::string> texts(batch);
  std::optional<ByteFile> input;
  for (Index first = 0; first < std::ssize(wanted); first += batch) {
    const Index count = std::min(batch, std::ssize(wanted) - first);
    for (Index i = 0; i < count; ++i) {
      const Chunk& chunk = *wanted[first + i];
      layout(chunk.file);
      if (!input || input->path() != paths_[chunk.file]) input.emplace(paths_[chunk.file], hints_.decoding);
      texts[i].resize(chunk.bytes.size());
      input->read(chunk.bytes.begin, texts[i].data(), chunk.bytes.size());
    }
    for_each_block("quinkit::parse_rows", count, 1, [&](Range block, int thread) {
      parse(*wanted[first + block.begin], texts[block.begin], rows, [&](const TableRow& row) { visit(row, thread); });
    });
  }
}

}  // namespace quinkit
