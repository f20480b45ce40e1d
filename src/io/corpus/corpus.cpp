#include "io/corpus/corpus.hpp"

#include <cstring>

namespace quinkit {

Corpus::Corpus(const Communicator& comm, const std::vector<Input>& inputs) : comm_(comm) {
  Index rows = 0;
  for (const Input& input : inputs) {
    for (const StoredPiece& piece : input.segment.pieces) rows += piece.rows;
  }
  mine_.end = mine_.begin = comm.total_before(rows);
  total_ = comm.total(rows);
  comm.together([&] {
    sets_.reserve(rows);
    for (const Input& input : inputs) {
      const auto open = std::make_shared<const OpenStore>(input.segment.open);
      const std::shared_ptr<const ByteStore> store = (*open)();
      sets_.start_run(input.words ? input.words : *open);
      for (const StoredPiece& piece : input.segment.pieces) {
        sets_.add(store->load<SetPlace>(piece.places));
        pieces_.push_back({piece, {mine_.end, mine_.end + piece.rows}, open});
        mine_.end += piece.rows;
      }
    }
  });
}

void Corpus::for_each_piece(Column column, Range rows, const std::function<void(std::string_view, Range)>& use) const {
  const OpenStore* opened = nullptr;
  std::shared_ptr<const ByteStore> store;
  auto piece = std::ranges::upper_bound(pieces_, rows.begin, {}, [](const Piece& each) { return each.rows.end; });
  for (; piece != pieces_.end() && piece->rows.begin < rows.end; ++piece) {
    if (std::exchange(opened, piece->open.get()) != piece->open.get()) store = (*opened)();
    const std::vector<char> bytes = store->load<char>(piece->stored.*column);
    const Range some = overlap(rows, piece->rows);
    use({bytes.data(), bytes.size()}, {some.begin - piece->rows.begin, some.end - piece->rows.begin});
  }
}

/// A piece without the column has empty ones.
std::vector<std::string> Corpus::texts(Column column, Range rows) const {
  std::vector<std::string> all;
  for_each_piece(column, rows, [&](std::string_view bytes, Range some) {
    for (Index row = 0; row < some.end; ++row) {
      const std::string_view text = bytes.substr(0, bytes.find('\0'));
      bytes.remove_prefix(std::min(bytes.size(), text.size() + 1));
      if (row >= some.begin) all.emplace_back(text);
    }
  });
  return all;
}

/// A piece without the column has zeros.
template <class T>
std::vector<T> Corpus::numbers(Column column, Range rows) const {
  std::vector<T> all(rows.size());
  T* next = all.data();
  for_each_piece(column, rows, [&](std::string_view bytes, Range some) {
    if (!bytes.empty()) std::memcpy(next, bytes.data() + some.begin * sizeof(T), some.size() * sizeof(T));
    next += some.size();
  });
  return all;
}

std::vector<double> Corpus::priorities() const { return numbers<double>(&StoredPiece::priorities, mine_); }

std::array<Index, 2> Corpus::text_bytes(std::span<const std::int8_t> keep) const {
  std::array<Index, 2> sums{};
  const std::vector<std::int32_t> lengths = numbers<std::int32_t>(&StoredPiece::lengths, mine_);
  for (std::size_t at = 0; at < lengths.size(); ++at) sums = {sums[0] + lengths[at], sums[1] + lengths[at] * keep[at]};
  return sums;
}

std::string Corpus::excerpt(Index row) const { return texts(&StoredPiece::excerpts, {row, row + 1}).front(); }

Array Corpus::keys() const {
  Index longest = 0;
  Index bytes = 0;
  for (const Piece& piece : pieces_) {
    longest = std::max(longest, piece.stored.longest_key);
    bytes += std::max(piece.stored.keys.size(), piece.stored.rows);
  }
  const Element element = Array::element_for_texts(comm_, mine_.size(), longest, bytes);
  return Array::in_parts(element, {total_}, mine_, [self = shared_from_this(), element](Range rows) {
    const std::vector<std::string> some = self->texts(&StoredPiece::keys, rows);
    return Array::of_some_texts(element, self->total_, rows, [&](Index at) -> std::string_view { return some[at]; });
  });
}

Array Corpus::lengths() const {
  return Array::in_parts(element_of<std::int32_t>, {total_}, mine_, [self = shared_from_this()](Range rows) {
    return Array::of(self->numbers<std::int32_t>(&StoredPiece::lengths, rows))
        .reshaped(element_of<std::int32_t>, {self->total_}, rows);
  });
}

Array Corpus::sizes() const {
  return Array::in_parts(element_of<Index>, {total_}, mine_, [self = shared_from_this()](Range rows) {
    Array sizes = Array::distributed(element_of<Index>, {self->total_}, rows);
    for (Index at = 0; at < rows.size(); ++at)
      sizes.data<Index>()[at] = self->sets_.size(rows.begin - self->mine_.begin + at);
    return sizes;
  });
}

Array Corpus::features() const {
  constexpr Index stride = 64;
  const Shape shape{comm_.total(sets_.entries())};
  const Index first = comm_.total_before(sets_.entries());
  std::vector<Index> starts;  // of every so many rows
  for (Index row = 0, entry = first; row < sets_.count(); entry += sets_.size(row++)) {
    if (row % stride == 0) starts.push_back(entry);
  }
  const auto read = [sets = sets(), shape, starts](Range entries) {
    const Index mark = std::ranges::upper_bound(starts, entries.begin) - starts.begin() - 1;
    Range rows{mark * stride, 0};
    Index entry = starts[mark];
    while (entry + sets->size(rows.begin) <= entries.begin) entry += sets->size(rows.begin++);
    rows.end = rows.begin;
    for (Index end = entry; end < entries.end;) end += sets->size(rows.end++);
    Array some = Array::distributed(element_of<Index>, shape, entries);
    std::memcpy(some.bytes(), sets->read(rows).data() + (entries.begin - entry), entries.size() * sizeof(Index));
    return some;
  };
  return Array::in_parts(element_of<Index>, shape, {first, first + sets_.entries()}, read);
}

}  // namespace quinkit
