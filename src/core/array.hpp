#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/partition.hpp"

namespace quinkit {

class Communicator;

/// What an array holds. Text is UTF-8 of a fixed width, padded with zero bytes. Ragged text is pointers to texts of
/// any length, each ended by a zero byte, which is how HDF5 takes them.
struct Element {
  enum class Kind { real, integer, text, complex, ragged_text };
  Kind kind = Kind::real;
  Index bytes = 8;

  bool operator==(const Element&) const = default;
  bool is_text() const { return kind == Kind::text || kind == Kind::ragged_text; }
  /// The complex number whose parts are of this type.
  Element as_complex() const { return {Kind::complex, 2 * bytes}; }
  /// As NumPy spells it, such as "float32".
  std::string name() const;
};

template <class T>
inline constexpr Element element_of{std::is_floating_point_v<T> ? Element::Kind::real : Element::Kind::integer,
                                    sizeof(T)};

template <class T>
inline constexpr Element element_of<std::complex<T>>{Element::Kind::complex, 2 * sizeof(T)};

inline constexpr Element ragged_text{Element::Kind::ragged_text, sizeof(char*)};

/// Calls `work` with a zero of the C++ type of `real`.
template <class Work>
decltype(auto) with_real(Element real, Work&& work) {
  if (real == element_of<float>) return work(float{});
  return work(double{});
}

using Shape = std::vector<Index>;

/// The values in one row, which is everything but the first axis.
Index row_width(const Shape& shape);
/// One for a scalar.
inline Index row_count(const Shape& shape) { return shape.empty() ? 1 : shape.front(); }

/// A C-ordered array in host memory: whole on every rank, or distributed by rows. Copies share their values.
class Array {
 public:
  Array() = default;
  /// The values are left unset, so that the threads that fill them also place their pages.
  static Array whole(Element element, Shape shape);
  static Array distributed(Element element, Shape shape, Range my_rows);

  /// Distributed with each rank's rows after those of the rank before; `my_shape` counts this rank's. Collective.
  static Array in_rank_order(const Communicator& comm, Element element, Shape my_shape);
  /// Distributed, in memory that exists already.
  static Array over(std::shared_ptr<void> storage, Element element, Shape shape, Range my_rows);
  /// Distributed in any pattern, and never in memory at once: `fetch` gives one of this rank's rows when it is written.
  static Array on_demand(Element element, Shape shape, std::vector<Index> my_rows,
                         std::function<void(Index row, std::byte* into)> fetch);

  /// Distributed, and never in memory at once: `read` gives any run of this rank's rows.
  static Array in_parts(Element element, Shape shape, Range my_rows, std::function<Array(Range)> read);

  template <class T>
  static Array of(const std::vector<T>& values, const Shape& shape) {
    Array array = whole(element_of<T>, shape);
    std::copy(values.begin(), values.end(), array.data<T>());
    return array;
  }
  template <class T>
  static Array of(const std::vector<T>& values) {
    return of(values, {std::ssize(values)});
  }
  template <class T>
  static Array scalar(T value) {
    return of(std::vector<T>{value}, {});
  }
  static Array of_texts(const std::vector<std::string>& texts);
  /// A text for each row, with each rank's rows after those of the rank before. They have one width, `least_width` or
  /// more, unless a few long ones would make that wasteful. Collective.
  static Array of_row_texts(const Communicator& comm, Index my_rows,
                            const std::function<std::string_view(Index)>& text_of, Index least_width = 1);

  /// The element of such an array, from the length of this rank's longest text and the bytes of all. Collective.
  static Element element_for_texts(const Communicator& comm, Index my_rows, Index longest, Index my_bytes);
  /// Some rows of such an array; `text_of` counts from the first of them.
  static Array of_some_texts(Element element, Index total_rows, Range rows,
                             const std::function<std::string_view(Index)>& text_of);

  Element element() const { return element_; }
  const Shape& shape() const { return shape_; }
  bool is_distributed() const { return distributed_; }
  Index total_rows() const { return row_count(shape_); }
  Index width() const { return row_width(shape_); }
  Index row_bytes() const { return width() * element_.bytes; }
  /// The rows that this rank holds.
  Range rows() const { return rows_; }

  const std::shared_ptr<void>& storage() const { return storage_; }
  std::byte* bytes() const { return static_cast<std::byte*>(storage_.get()); }
  template <class T>
  T* data() const {
    return static_cast<T*>(storage_.get());
  }
  template <class T>
  std::span<T> values() const {
    return {data<T>(), static_cast<std::size_t>(rows_.size() * width())};
  }
  template <class T>
  std::vector<T> to_vector() const {
    return {values<T>().begin(), values<T>().end()};
  }
  /// The text at a position among this rank's values.
  std::string_view text(Index position) const;
  std::vector<std::string> texts() const;
  /// For ragged text: what owns the letters that it points to.
  void keep_alive(std::shared_ptr<const void> letters) { letters_ = std::move(letters); }

  /// Some of this rank's rows, in memory.
  Array part(Range some) const;
  /// Calls `use` with arrays that are in memory and together hold this rank's rows.
  void for_each_piece(const std::function<void(const Array&)>& use) const;
  /// The same bytes, as a matrix of values that may be of another size.
  Array as(Element element) const;
  /// The same bytes, as this rank's rows of a distributed array.
  Array reshaped(Element element, Shape shape, Range my_rows) const;
  /// With values of its own.
  Array copy() const;
  /// The same bytes, of an array whose rows this rank holds all of, as one that is not distributed.
  Array as_whole() const;
  /// With the shape and the rows, but no memory for them.
  Array without_values() const;
  /// Gives the memory of the rows up to the end of `some` back to the system; those before it were discarded already.
  void discard_rows(Range some) const;

  std::vector<std::string> column_names;
  /// The array beside this one that names its rows, if any.
  std::string row_keys;
  /// The array beside this one among whose rows its values are positions, if any.
  std::string value_names;
  /// For a model's array, how the text of its training rows was read.
  std::map<std::string, std::string> reading;
  /// For a model's array, the metric or the rule that it belongs to.
  std::string metric;

 private:
  Array(Element element, Shape shape, Range rows, bool distributed);
  void set_text(Index position, std::string_view text) const;

  Element element_;
  Shape shape_{0};
  Range rows_;
  bool distributed_ = false;
  std::shared_ptr<void> storage_;
  std::shared_ptr<const void> letters_;
  std::vector<Index> demanded_rows_;
  std::function<void(Index, std::byte*)> fetch_;
  std::function<Array(Range)> read_part_;
};

/// A value of an array of integers of any width.
Index integer_at(const Array& array, Index position);
/// This rank's values of an array of real numbers or integers.
std::vector<double> as_doubles(const Array& array);

/// Arrays by name; a slash in a name makes a group.
using Arrays = std::map<std::string, Array>;

}  // namespace quinkit
