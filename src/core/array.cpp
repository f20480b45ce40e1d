#include "core/array.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>

#include "core/communicator.hpp"
#include "core/threads.hpp"

namespace quinkit {
namespace {

constexpr Index huge_page = Index{2} << 20;

}  // namespace

std::shared_ptr<void> detail::allocate(Index bytes) {
  const Index alignment = bytes >= 2 * huge_page ? huge_page : 64;
  const Index padded = round_up(bytes + 64, alignment);  // so that a whole vector can be loaded from any value
  void* memory = std::aligned_alloc(alignment, padded);
  if (memory == nullptr) throw std::bad_alloc();
  if (alignment == huge_page) madvise(memory, padded, MADV_HUGEPAGE);
  return {memory, [](void* block) { std::free(block); }};
}

std::string Element::name() const {
  if (is_text()) return "text";
  if (kind == Kind::complex) return fmt::format("complex{}", 8 * bytes);
  return fmt::format("{}{}", kind == Kind::real ? "float" : "int", 8 * bytes);
}

Index row_width(const Shape& shape) {
  Index width = 1;
  for (std::size_t axis = 1; axis < shape.size(); ++axis) width *= shape[axis];
  return width;
}

Array::Array(Element element, Shape shape, Range rows, bool distributed)
    : element_(element),
      shape_(std::move(shape)),
      rows_(rows),
      distributed_(distributed),
      storage_(detail::allocate(rows.size() * row_bytes())) {}

Array Array::whole(Element element, Shape shape) {
  const Range all{0, row_count(shape)};
  return {element, std::move(shape), all, false};
}

Array Array::distributed(Element element, Shape shape, Range my_rows) {
  return {element, std::move(shape), my_rows, true};
}

Array Array::in_rank_order(const Communicator& comm, Element element, Shape my_shape) {
  const Index rows = my_shape.front();
  const Index first = comm.total_before(rows);
  my_shape.front() = comm.total(rows);
  Array array;
  comm.together([&] { array = distributed(element, std::move(my_shape), {first, first + rows}); });
  return array;
}

Array Array::over(std::shared_ptr<void> storage, Element element, Shape shape, Range my_rows) {
  Array array = distributed(element, std::move(shape), {});
  array.rows_ = my_rows;
  if (storage) array.storage_ = std::move(storage);
  return array;
}

Array Array::reshaped(Element element, Shape shape, Range my_rows) const {
  return over(storage_, element, std::move(shape), my_rows);
}

Array Array::copy() const {
  Array other = *this;
  if (!storage_) return other;
  other.storage_ = detail::allocate(rows_.size() * row_bytes());
  std::memcpy(other.bytes(), bytes(), rows_.size() * row_bytes());
  return other;
}

Array Array::as_whole() const {
  Array other = *this;
  other.distributed_ = false;
  return other;
}

Array Array::without_values() const {
  Array other = *this;
  other.storage_.reset();
  return other;
}

Array Array::on_demand(Element element, Shape shape, std::vector<Index> my_rows,
                       std::function<void(Index, std::byte*)> fetch) {
  Array array = distributed(element, std::move(shape), {});
  array.demanded_rows_ = std::move(my_rows);
  array.fetch_ = std::move(fetch);
  return array;
}

Array Array::in_parts(Element element, Shape shape, Range my_rows, std::function<Array(Range)> read) {
  Array array = over(nullptr, element, std::move(shape), my_rows);
  array.read_part_ = std::move(read);
  return array;
}

Array Array::part(Range some) const {
  if (some.size() == 0) return distributed(element_, shape_, some);
  if (read_part_) return read_part_(some);
  Array other = over({storage_, bytes() + (some.begin - rows_.begin) * row_bytes()}, element_, shape_, some);
  other.letters_ = letters_;
  return other;
}

void Array::for_each_piece(const std::function<void(const Array&)>& use) const {
  if (read_part_) {
    constexpr Index piece_bytes = Index{4} << 20;
    const Index rows = divide_up(piece_bytes, element_ == ragged_text ? 256 : row_bytes() + 1);
    for (Index first = rows_.begin; first < rows_.end; first += rows)
      use(read_part_(overlap(rows_, {first, first + rows})));
    return;
  }
  if (!fetch_) return use(*this);
  Array piece = distributed(element_, shape_, {0, 1});
  for (const Index row : demanded_rows_) {
    piece.rows_ = {row, row + 1};
    fetch_(row, piece.bytes());
    use(piece);
  }
}

Array Array::as(Element element) const {
  Array other = *this;
  other.element_ = element;
  other.shape_ = {total_rows(), row_bytes() / element.bytes};
  return other;
}

void Array::discard_rows(Range some) const {
  if (reinterpret_cast<std::uintptr_t>(bytes()) % huge_page != 0) return;  // too small to matter
  const auto page_of = [&](Index row) { return (row - rows_.begin) * row_bytes() / huge_page * huge_page; };
  if (some.size() > 0) madvise(bytes() + page_of(some.begin), page_of(some.end) - page_of(some.begin), MADV_DONTNEED);
}

Index integer_at(const Array& array, Index position) {
  if (array.element().bytes == 1) return array.data<std::int8_t>()[position];
  return array.element().bytes == 4 ? array.data<std::int32_t>()[position] : array.data<Index>()[position];
}

std::vector<double> as_doubles(const Array& array) {
  if (array.element().kind == Element::Kind::integer) {
    std::vector<double> values(array.rows().size() * array.width());
    for (Index at = 0; at < std::ssize(values); ++at) values[at] = static_cast<double>(integer_at(array, at));
    return values;
  }
  return with_real(array.element(), [&](auto zero) {
    const auto values = array.values<decltype(zero)>();
    return std::vector<double>(values.begin(), values.end());
  });
}

Array Array::of_texts(const std::vector<std::string>& texts) {
  Index width = 1;
  for (const std::string& text : texts) width = std::max<Index>(width, std::ssize(text));
  Array array = whole({Element::Kind::text, width}, {std::ssize(texts)});
  for (Index position = 0; position < std::ssize(texts); ++position) array.set_text(position, texts[position]);
  return array;
}

Array Array::of_row_texts(const Communicator& comm, Index my_rows,
                          const std::function<std::string_view(Index)>& text_of, Index least_width) {
  constexpr Index block = 1 << 14;
  std::vector<Index> widths(divide_up(my_rows, block) + 1, least_width);
  std::atomic<Index> my_bytes = 0;
  comm.together([&] {
    for_each_block("quinkit::measure_texts", my_rows, block, [&](Range some, int) {
      Index longest = 0;
      Index bytes = 0;
      for (Index row = some.begin; row < some.end; ++row) {
        const Index length = std::ssize(text_of(row));
        longest = std::max(longest, length);
        bytes += length + 1;
      }
      widths[some.begin / block] = longest;
      my_bytes += bytes;
    });
  });
  const Element element = element_for_texts(comm, my_rows, std::ranges::max(widths), my_bytes);
  const Index first = comm.total_before(my_rows);
  const Index rows = comm.total(my_rows);
  Array array;
  comm.together([&] { array = of_some_texts(element, rows, {first, first + my_rows}, text_of); });
  return array;
}

Element Array::element_for_texts(const Communicator& comm, Index my_rows, Index longest, Index my_bytes) {
  constexpr Index ragged_overhead = 40;  // for each text in a file
  const auto width = comm.most(std::max<Index>(longest, 1));
  const Index rows = comm.total(my_rows);
  const bool is_ragged = rows * width > 2 * (comm.total(my_bytes) + rows * ragged_overhead) + (1 << 20);
  return is_ragged ? ragged_text : Element{Element::Kind::text, width};
}

Array Array::of_some_texts(Element element, Index total_rows, Range rows,
                           const std::function<std::string_view(Index)>& text_of) {
  Array array = distributed(element, {total_rows}, rows);
  if (element != ragged_text) {
    for_each_block("quinkit::copy_texts", rows.size(), 1 << 14, [&](Range some, int) {
      for (Index row = some.begin; row < some.end; ++row) array.set_text(row, text_of(row));
    });
    return array;
  }
  Index bytes = 0;
  for (Index row = 0; row < rows.size(); ++row) bytes += std::ssize(text_of(row)) + 1;
  const auto letters = std::make_shared<std::vector<char>>(bytes);
  char* next = letters->data();
  for (Index row = 0; row < rows.size(); ++row) {
    array.data<const char*>()[row] = next;
    next = std::ranges::copy(text_of(row), next).out + 1;
  }
  array.keep_alive(letters);
  return array;
}

std::string_view Array::text(Index position) const {
  if (element_ == ragged_text) return data<const char*>()[position] != nullptr ? data<const char*>()[position] : "";
  const char* first = data<char>() + position * element_.bytes;
  return {first, strnlen(first, element_.bytes)};
}

void Array::set_text(Index position, std::string_view text) const {
  char* first = data<char>() + position * element_.bytes;
  std::fill(first + text.copy(first, element_.bytes), first + element_.bytes, '\0');
}

std::vector<std::string> Array::texts() const {
  std::vector<std::string> all(rows_.size() * width());
  for (Index position = 0; position < std::ssize(all); ++position) all[position] = text(position);
  return all;
}

}  // namespace quinkit
