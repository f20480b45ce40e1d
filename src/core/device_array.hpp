#pragma once

#include <vector>

#include "core/transfer.hpp"
#include "core/upload_ring.hpp"

namespace quinkit {

namespace detail {

template <class T>
struct FillKernel {
  T* values;
  T value;

  KOKKOS_FUNCTION void operator()(Index index) const { values[index] = value; }
};

}  // namespace detail

/// Values on the device whose number changes from use to use; it keeps its memory, since a GPU allocates slowly.
/// Copies share their values.
template <class T>
class DeviceArray {
 public:
  DeviceArray() = default;
  explicit DeviceArray(Index size) { resize(size); }
  explicit DeviceArray(const std::vector<T>& values) { assign(values); }
  /// This rank's bytes of an array. When the device is the host, the array's own memory serves.
  explicit DeviceArray(const Array& array) : size_(array.rows().size() * array.row_bytes() / Index{sizeof(T)}) {
    if constexpr (is_host<Device>) {
      on_host_ = array;
      data_ = array.data<T>();
      capacity_ = size_;
    } else {
      resize(size_);
      if (!upload_through_ring(data_, array.bytes(), bytes(size_))) copy_in(0, array.data<T>(), size_);
    }
  }

  /// Values on the device that `owner`, or else someone else, keeps alive.
  static DeviceArray borrow(T* values, Index size, const std::shared_ptr<void>& owner = nullptr) {
    DeviceArray array;
    array.owner_ = owner;
    array.data_ = values;
    array.size_ = size;
    return array;
  }

  T* data() const { return data_; }
  Index size() const { return size_; }

  /// Leaves all values unset.
  void resize(Index size) {
    if (size > capacity_ ||
        (is_host<Device> && data_ == nullptr)) {  // host kernels may load a vector from an empty one
      const Index capacity = std::max(size, capacity_ + capacity_ / 2);
      *this = {};  // frees the old memory first
      if constexpr (is_host<Device>) {
        on_host_ = Array::whole(element_of<std::int8_t>, {bytes(capacity)});
        data_ = on_host_.template data<T>();
      } else {
        on_gpu_ = unset<Vector<char>>("quinkit::device_array", bytes(capacity));
        data_ = reinterpret_cast<T*>(on_gpu_.data());
      }
      capacity_ = capacity;
    }
    size_ = size;
  }

  void assign(const std::vector<T>& values) {
    resize(std::ssize(values));
    copy_in(0, values.data(), size_);
  }
  void copy_in(Index first, const T* values, Index count) const {
    copy_values<Device, Host>(reinterpret_cast<char*>(data_ + first), reinterpret_cast<const char*>(values),
                              bytes(count));
  }
  void copy_out(Range some, T* into) const {
    copy_values<Host, Device>(reinterpret_cast<char*>(into), reinterpret_cast<const char*>(data_ + some.begin),
                              bytes(some.size()));
  }
  std::vector<T> to_vector(Range some) const {
    std::vector<T> values(some.size());
    copy_out(some, values.data());
    return values;
  }
  std::vector<T> to_vector() const { return to_vector(Range{0, size_}); }

  /// As this rank's rows of a distributed array. When the device is the host, that shares these values.
  Array to_array(Element element, const Shape& shape, Range my_rows) const {
    if constexpr (is_host<Device>) return on_host_.reshaped(element, shape, my_rows);
    Array array = Array::distributed(element, shape, my_rows);
    copy_out(Range{0, size_}, array.data<T>());
    return array;
  }

  void fill(T value) const {
    Kokkos::parallel_for("quinkit::fill", Loop(0, size_), quinkit::detail::FillKernel<T>{data_, value});
  }

 private:
  static Index bytes(Index count) { return count * Index{sizeof(T)}; }

  Array on_host_;
  Vector<char> on_gpu_;
  std::shared_ptr<void> owner_;
  T* data_ = nullptr;
  Index size_ = 0;
  Index capacity_ = 0;
};

}  // namespace quinkit
