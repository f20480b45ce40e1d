#pragma once

// How numbers go into the library, and how they come out.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace quinkit {

using Index = std::int64_t;

namespace detail {
struct Access;
std::shared_ptr<void> allocate(Index bytes);
}  // namespace detail

/// An array in host memory. Copies share their values.
template <class T>
class Values {
 public:
  Values() = default;
  /// Leaves them unset.
  explicit Values(Index size) : storage_(detail::allocate(size * Index{sizeof(T)})), size_(size) {}

  Index size() const { return size_; }
  T* data() const { return static_cast<T*>(storage_.get()); }
  T& operator[](Index at) const { return data()[at]; }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }

 private:
  friend detail::Access;
  std::shared_ptr<void> storage_;
  Index size_ = 0;
};

/// `device` is the memory of Kokkos's default execution space, which without a GPU is the host's.
enum class Memory { host, device };

/// What messages call an input, one of its rows and one of its columns. Those that are not set go by numbers.
struct Names {
  std::string whole;
  std::function<std::string(Index)> row;
  std::function<std::string(Index)> column;
};

/// One rank's rows of a matrix in row-major order. They follow the rows of the rank before, and a rank may have any
/// number of them, or none.
template <class T>
class View {
 public:
  View() = default;
  /// Borrowed: the library never changes them, and they must stay as they are while a solver has the view. Kernels
  /// that write them must have finished.
  View(const T* first, Index row_count, Index column_count = 1, Memory where = Memory::host)
      : values(first), rows(row_count), columns(column_count), memory(where) {}
  explicit View(const std::vector<T>& borrowed, Index column_count = 1)
      : View(borrowed.data(), column_count > 0 ? std::ssize(borrowed) / column_count : 0, column_count) {}
  View(std::vector<T>&&, Index = 1) = delete;
  /// Given up: a solver may overwrite them in place of a copy, and frees them as soon as it can.
  View(Values<T>&& given_up, Index row_count, Index column_count)
      : values(given_up.data()), rows(row_count), columns(column_count), owner_(std::move(given_up)) {}

  const T* values = nullptr;
  Index rows = 0;
  Index columns = 0;
  Memory memory = Memory::host;
  /// Spares the pass that refuses NaN and other values that a solver cannot take. The same on all ranks.
  bool is_checked = false;
  Names names;

 private:
  friend detail::Access;
  Values<T> owner_;
};

}  // namespace quinkit
