#pragma once

// Text files of one record a line, read by byte range across ranks and threads.

#include <functional>
#include <limits>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/communicator.hpp"
#include "core/error.hpp"
#include "io/byte_file.hpp"

namespace quinkit {

/// Takes the first line off `text`, and gives it without its '\n'.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// Gives a file in pieces of whole lines. It reads forwards only, as a packed file needs, though one piece's last line
/// reaches into the next piece.
class LineWindow {
 public:
  /// Refuses a line of more than `longest_line` bytes, and a file that is not text.
  LineWindow(const std::string& path, Index longest_line, const std::string& encoding = "");

  const std::string& path() const { return file_.path(); }
  /// The first bytes, until lines are asked for.
  std::string_view start() const { return without_bom(text_); }
  /// Valid once some lines were read.
  Index estimated_size() { return file_.estimated_size(); }
  /// The lines that start within `bytes`, without a byte-order mark. A '\n' ends each, whatever the file uses. The
  /// text is valid until the next call, which must not ask for earlier bytes.
  std::string_view lines_in(Range bytes);

  /// The byte after those lines.
  Index next_line() const { return next_line_; }
  /// Whether the file is known to have no such byte.
  bool ends_before(Index byte) const { return size_ <= byte; }

 private:
  /// Returns false at the end of the file.
  bool read_more(Index count);

  ByteFile file_;
  Index longest_line_;
  bool ends_in_return_ = false;
  Index first_ = 0;
  Index next_line_ = 0;
  /// Once its end has been met.
  Index size_ = std::numeric_limits<Index>::max();
  std::string text_;
};

/// A whole file as text, without a byte-order mark. Refuses one that is longer than a line may be.
std::string read_document(const std::string& path, const std::string& encoding);

/// A file among some, and a byte or a row of it.
using FilePlace = std::pair<Index, Index>;

/// The lines of some files that start in certain bytes.
class LineFiles {
 public:
  static constexpr Index longest_line = Index{64} << 20;

  /// Each rank has a contiguous share of the bytes. If there are enough packed files, each goes whole to one rank.
  /// `paths` must outlive it. Collective.
  LineFiles(const Communicator& comm, const std::vector<std::string>& paths, std::string encoding);
  /// With no bytes yet.
  LineFiles(const std::vector<std::string>& paths, std::string encoding)
      : paths_(paths), encoding_(std::move(encoding)) {}

  /// They must come after those that it has.
  void add(Index file, Range bytes, bool is_plain);

  /// Calls `parse(place, text, lines_done, thread)` on the host's threads for pieces of the lines. That counts those
  /// which it has finished in `lines_done`, which places a RowFault. Not collective.
  void for_each_piece(const std::function<void(FilePlace, std::string_view, Index&, int)>& parse) const;

  /// The same for a `parse` that takes the file and has a result. Gives each piece's file and result, in order.
  template <class Result, class Parse>
  std::vector<std::pair<Index, Result>> map_pieces(const Communicator& comm, const Parse& parse) const {
    std::map<FilePlace, Result> results;
    std::mutex mutex;
    comm.together([&] {
      for_each_piece([&](FilePlace place, std::string_view text, Index& lines_done, int thread) {
        Result result = parse(place.first, text, lines_done, thread);
        const std::lock_guard lock(mutex);
        results.emplace(place, std::move(result));
      });
    });
    std::vector<std::pair<Index, Result>> in_order;
    in_order.reserve(results.size());
    for (auto& [place, result] : results) in_order.emplace_back(place.first, std::move(result));
    return in_order;
  }

 private:
  /// Bytes that are read in order.
  struct Span {
    Index file = 0;
    Range bytes;
    bool is_plain = true;
  };

  Index lines_before(FilePlace place) const;

  const std::vector<std::string>& paths_;
  std::string encoding_;
  std::vector<Span> spans_;
};

}  // namespace quinkit
