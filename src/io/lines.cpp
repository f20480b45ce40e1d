#include "io/lines.hpp"

#include <filesystem>
#include <optional>

#include "core/error.hpp"
#include "core/threads.hpp"
#include "io/take_turns.hpp"

namespace quinkit {
namespace {

constexpr Index piece_bytes = Index{1} << 20;
constexpr Index head_bytes = 1 << 16;

}  // namespace

LineWindow::LineWindow(const std::string& path, Index longest_line, const std::string& encoding)
    : file_(path, {encoding}), longest_line_(longest_line) {
  read_more(head_bytes);
  if (text_.contains('\0'))
    refuse("{}: is not UTF-8 text (it may be UTF-16, or binary); save it as UTF-8, or name its 'encoding' or 'format'",
           path);
  ends_in_return_ = !text_.contains('\n') && text_.find('\r') < text_.size() - 1;
  if (ends_in_return_) std::replace(text_.begin(), text_.end(), '\r', '\n');
}

bool LineWindow::read_more(Index count) {
  const Index had = std::ssize(text_);
  text_.resize(had + count);
  text_.resize(had + file_.read_some(first_ + had, text_.data() + had, count));
  if (std::ssize(text_) < had + count) size_ = std::min(size_, first_ + std::ssize(text_));
  if (ends_in_return_) std::replace(text_.begin() + had, text_.end(), '\r', '\n');
  return std::ssize(text_) > had;
}

std::string_view LineWindow::lines_in(Range bytes) {
  const Index from = std::max<Index>(bytes.begin - 1, 0);  // the byte before tells whether a line starts the range
  text_.erase(0, std::min(from - first_, std::ssize(text_)));
  first_ = from;
  const Index last = bytes.end - 1 - from;
  if (last >= std::ssize(text_)) read_more(last + 4096 - std::ssize(text_));
  const std::size_t before = text_.find('\n');
  if (bytes.begin > 0 && before >= static_cast<std::size_t>(last)) return {};
  std::size_t end = text_.find('\n', last);
  while (end == std::string::npos && std::ssize(text_) - last <= longest_line_) {
    const Index searched = std::ssize(text_);
    if (read_more(std::max(head_bytes, searched - last))) {
      end = text_.find('\n', std::max(last, searched));
    } else {
      if (text_.empty()) return {};
      if (!text_.ends_with('\n')) text_ += '\n';
      end = text_.size() - 1;
    }
  }
  if (end == std::string::npos || static_cast<Index>(end) - last > longest_line_)
    refuse("{}: the line at byte {} is longer than {} bytes", path(), bytes.end, longest_line_);
  next_line_ = first_ + static_cast<Index>(end) + 1;
  const std::string_view lines = std::string_view(text_).substr(0, end + 1);
  if (bytes.begin > 0) return lines.substr(before + 1);
  return without_bom(lines);
}

std::string read_document(const std::string& path, const std::string& encoding) {
  ByteFile file(path, {encoding});
  std::string text;
  for (Index wanted = 1 << 14, had = -1; std::ssize(text) > had; wanted = std::ssize(text) + 1) {
    had = std::ssize(text);
    if (had > LineFiles::longest_line)
      refuse("{}: a document may have {} MiB; split it", path, LineFiles::longest_line >> 20);
    text += file.read_some(had, wanted);
  }
  return std::string(without_bom(text));
}

LineFiles::LineFiles(const Communicator& comm, const std::vector<std::string>& paths, std::string encoding)
    : LineFiles(paths, std::move(encoding)) {
  const auto measure = [&](bool unpacks) {
    const Range mine = comm.my_share(std::ssize(paths_));
    std::vector<Span> files(mine.size());
    comm.together([&] {
      for_each_block("quinkit::measure_files", mine.size(), 1, [&](Range block, int) {
        const Index file = mine.begin + block.begin;
        ByteFile input(paths_[file], {encoding_});
        const Index size = unpacks ? input.size() : static_cast<Index>(std::filesystem::file_size(paths_[file]));
        files[block.begin] = {file, {0, size}, input.is_plain()};
      });
    });
    return comm.gather_all(files);
  };
  const auto total_of = [](const std::vector<Span>& files) {
    Index total = 0;
    for (const Span& file : files) total += file.bytes.end;
    return total;
  };

  std::vector<Span> files = measure(false);
  const Index fair_share = total_of(files) / comm.size();
  const bool deals_whole_files = std::ranges::all_of(
      files, [&](const Span& file) { return file.is_plain || file.bytes.end <= fair_share + fair_share / 2; });
  if (!deals_whole_files) files = measure(true);
  Range mine = comm.my_share(total_of(files));
  for (const Span& file : files) {
    if (file.is_plain || !deals_whole_files) {
      add(file.file, overlap(mine, file.bytes), file.is_plain);
    } else if (file.bytes.end > 0 && mine.contains(file.bytes.end / 2)) {
      add(file.file, {0, std::numeric_limits<Index>::max()}, false);
    }
    mine = {mine.begin - file.bytes.end, mine.end - file.bytes.end};
  }
}

void LineFiles::add(Index file, Range bytes, bool is_plain) {
  if (!is_plain && bytes.size() > 0) return spans_.push_back({file, bytes, false});
  for (Index at = bytes.begin; at < bytes.end; at += piece_bytes)
    spans_.push_back({file, {at, std::min(at + piece_bytes, bytes.end)}});
}

Index LineFiles::lines_before(FilePlace place) const {
  LineWindow window(paths_[place.first], longest_line, encoding_);
  Index lines = 0;
  for (Index at = 0; at < place.second; at += piece_bytes)
    lines += std::ranges::count(window.lines_in({at, std::min(at + piece_bytes, place.second)}), '\n');
  return lines;
}

void LineFiles::for_each_piece(const std::function<void(FilePlace, std::string_view, Index&, int)>& parse) const {
  struct PlacedFault {
    FilePlace place;
    Index lines_done;
    std::string problem;
  };
  const auto parse_piece = [&](FilePlace place, std::string_view text, int thread) {
    Index done = 0;
    try {
      parse(place, text, done, thread);
    } catch (const RowFault& fault) {
      throw PlacedFault{place, done, fault.problem};
    }
  };
  std::vector<std::optional<LineWindow>> windows(thread_count());
  const auto open_plain = [&](const Span& span) -> NextPiece {
    PieceWork work = [&](int thread) {
      std::optional<LineWindow>& window = windows[thread];
      if (!window || window->path() != paths_[span.file] || span.bytes.begin == 0)
        window.emplace(paths_[span.file], longest_line);
      parse_piece({span.file, span.bytes.begin}, window->lines_in(span.bytes), thread);
    };
    return [work]() mutable { return std::exchange(work, nullptr); };
  };
  const auto open_packed = [&](const Span& span) -> NextPiece {
    const auto window = std::make_shared<LineWindow>(paths_[span.file], longest_line, encoding_);
    return [&, window, at = span.bytes.begin]() mutable -> PieceWork {
      if (at >= span.bytes.end || window->ends_before(at)) return nullptr;
      const Range bytes{at, std::min(at + piece_bytes, span.bytes.end)};
      at = bytes.end;
      return [&, bytes, text = std::string(window->lines_in(bytes))](int thread) {
        parse_piece({span.file, bytes.begin}, text, thread);
      };
    };
  };

  try {
    take_turns("quinkit::parse_lines", std::ssize(spans_),
               [&](Index at) { return spans_[at].is_plain ? open_plain(spans_[at]) : open_packed(spans_[at]); });
  } catch (const PlacedFault& fault) {
    refuse("{}, line {}: {}", paths_[fault.place.first], lines_before(fault.place) + fault.lines_done + 1,
           fault.problem);
  }
}

}  // namespace quinkit
