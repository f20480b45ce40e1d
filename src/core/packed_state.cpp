#include "core/packed_state.hpp"

#include <cstring>

#include "core/error.hpp"
#include "core/hash.hpp"

// The format is 64-bit words: a checksum of all that follows, the version, the problem, and then each array's name,
// kind, bytes a value, number of axes, shape and values. A text is its length and its letters. Texts and values are
// padded with zeros to whole words.

namespace quinkit {
namespace {

constexpr Index version = 1;
constexpr Index word_bytes = sizeof(Index);

Index checksum_of(std::span<const std::byte> bytes) {
  return static_cast<Index>(hash_bytes(bytes.data() + word_bytes, bytes.size() - word_bytes, 0));
}

void append_text(std::vector<Index>& words, const std::string& text) {
  words.push_back(std::ssize(text));
  const std::size_t first = words.size();
  words.resize(first + divide_up(std::ssize(text), word_bytes));
  text.copy(reinterpret_cast<char*>(words.data() + first), text.size());
}

class PackedState final : public SavedState {
 public:
  PackedState(const std::string& problem, std::span<const std::byte> bytes) : rest_(bytes) {
    if (number() != checksum_of(bytes)) refuse("the state is damaged");
    if (number() != version) refuse("the state is from a later Quinkit");
    if (const std::string own = text(); own != problem) refuse("the state is of {}, and this is {}", own, problem);
    while (!rest_.empty()) {
      Entry& entry = entries_[text()];
      entry.element.kind = static_cast<Element::Kind>(number());
      entry.element.bytes = number();
      entry.shape.resize(number());
      for (Index& length : entry.shape) length = number();
      entry.values = take(row_count(entry.shape) * row_width(entry.shape) * entry.element.bytes);
    }
  }

  bool has(const std::string& name) const override { return entries_.contains(name); }
  Index rows_in(const std::string& name) const override { return row_count(entry_of(name).shape); }
  Array read(const std::string& name) const override { return read_part(name, {0, rows_in(name)}).as_whole(); }

  Array read_part(const std::string& name, Range rows) const override {
    if (rows.end > rows_in(name)) refuse_misfit(name);
    const Entry& entry = entry_of(name);
    Array array = Array::distributed(entry.element, entry.shape, rows);
    std::memcpy(array.bytes(), entry.values + rows.begin * array.row_bytes(), rows.size() * array.row_bytes());
    return array;
  }

  void check_fits(const std::string& name, Index values) const override {
    if (rows_in(name) * row_width(entry_of(name).shape) != values) refuse_misfit(name);
  }

 private:
  struct Entry {
    Element element;
    Shape shape;
    const std::byte* values = nullptr;
  };

  [[noreturn]] static void refuse_misfit(const std::string& name) {
    refuse("the state's {} does not fit this input and these options", name);
  }

  const Entry& entry_of(const std::string& name) const {
    if (!has(name)) refuse_misfit(name);
    return entries_.at(name);
  }

  const std::byte* take(Index count) {
    if (count < 0 || round_up(count, word_bytes) > std::ssize(rest_)) refuse("the state is damaged");
    return std::exchange(rest_, rest_.subspan(round_up(count, word_bytes))).data();
  }

  Index number() {
    Index value = 0;
    std::memcpy(&value, take(word_bytes), word_bytes);
    return value;
  }

  std::string text() {
    const Index length = number();
    return {reinterpret_cast<const char*>(take(length)), static_cast<std::size_t>(length)};
  }

  std::span<const std::byte> rest_;
  std::map<std::string, Entry> entries_;
};

}  // namespace

std::vector<std::byte> pack_state(const Communicator& comm, const std::string& problem, const Arrays& arrays) {
  std::vector<Index> words{0, version};
  append_text(words, problem);
  for (const auto& [name, array] : arrays) {
    append_text(words, name);
    words.insert(words.end(),
                 {static_cast<Index>(array.element().kind), array.element().bytes, std::ssize(array.shape())});
    words.insert(words.end(), array.shape().begin(), array.shape().end());
    const std::size_t first = words.size();
    words.resize(first + divide_up(array.total_rows() * array.row_bytes(), word_bytes));
    auto* const values = reinterpret_cast<std::byte*>(words.data() + first);
    array.for_each_piece([values](const Array& piece) {
      std::copy_n(piece.bytes(), piece.rows().size() * piece.row_bytes(),
                  values + piece.rows().begin * piece.row_bytes());
    });
    // One rank has set each byte, and the others have zeros there.
    if (array.is_distributed()) comm.sum(std::span(words).subspan(first));
  }
  const std::span<const std::byte> bytes = std::as_bytes(std::span(words));
  words.front() = checksum_of(bytes);
  return {bytes.begin(), bytes.end()};
}

std::unique_ptr<SavedState> unpack_state(const std::string& problem, std::span<const std::byte> bytes) {
  return std::make_unique<PackedState>(problem, bytes);
}

}  // namespace quinkit
