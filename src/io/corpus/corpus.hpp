#pragma once

#include "core/array.hpp"
#include "io/corpus/segment.hpp"

namespace quinkit {

/// One rank's run of documents. Eight bytes of each are in memory, and the rest is in its segment. The arrays that it
/// gives keep it alive, and read it only as they are written.
class Corpus : public std::enable_shared_from_this<Corpus> {
 public:
  struct Input {
    Segment segment;
    /// Where the words are, if not in the segment itself.
    OpenStore words;
  };

  /// Collective.
  Corpus(const Communicator& comm, const std::vector<Input>& inputs);

  std::shared_ptr<const StoredSets> sets() const { return {shared_from_this(), &sets_}; }
  Range mine() const { return mine_; }
  Index total() const { return total_; }

  std::vector<double> priorities() const;
  /// The bytes of this rank's texts, and of those whose `keep` is 1.
  std::array<Index, 2> text_bytes(std::span<const std::int8_t> keep) const;
  /// Of one of `mine`.
  std::string excerpt(Index row) const;

  // These are collective.
  Array keys() const;
  Array lengths() const;
  Array sizes() const;
  Array features() const;

 private:
  using Column = Range StoredPiece::*;
  struct Piece {
    StoredPiece stored;
    Range rows;
    std::shared_ptr<const OpenStore> open;
  };

  /// Calls `use` with the bytes of a column in each piece that has some of the rows, and where it has them.
  void for_each_piece(Column column, Range rows, const std::function<void(std::string_view, Range)>& use) const;
  std::vector<std::string> texts(Column column, Range rows) const;
  template <class T>
  std::vector<T> numbers(Column column, Range rows) const;

  Communicator comm_;
  StoredSets sets_;
  std::vector<Piece> pieces_;
  Range mine_;
  Index total_ = 0;
};

}  // namespace quinkit
