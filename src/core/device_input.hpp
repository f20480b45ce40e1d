#pragma once

// Brings a solver's inputs to the device, and its results back.

#include "core/device_array.hpp"
#include "core/input.hpp"
#include "core/runtime.hpp"

namespace quinkit {

template <class T>
DeviceArray<T> upload_input(const Communicator& comm, Array array) {
  const TransferClock clock(comm.counters().seconds_uploading);
  DeviceArray<T> uploaded(array);
  array = Array();  // giving the host's pages back is part of the move
  return uploaded;
}

/// Takes an input's values, where they are if they can stay there.
template <class T>
DeviceArray<T> to_device(const Communicator& comm, Input& input, bool will_change) {
  if (!input.is_on_gpu())
    return upload_input<T>(comm, will_change && !has_gpu() ? input.take_writable() : input.take());
  const Index size = input.my_bytes() / Index{sizeof(T)};
  const auto* const values = static_cast<const T*>(input.values());
  constexpr std::uintptr_t widest_load = 128;
  if ((!will_change || input.is_given_up()) && reinterpret_cast<std::uintptr_t>(values) % widest_load == 0)
    return DeviceArray<T>::borrow(const_cast<T*>(values), size, input.release());
  DeviceArray<T> copy(size);
  copy_values<Device, Device>(reinterpret_cast<char*>(copy.data()), reinterpret_cast<const char*>(values),
                              input.my_bytes());
  return copy;
}

template <class T>
Values<T> download_result(const Communicator& comm, const T* values, Index count) {
  const TransferClock clock(comm.counters().seconds_downloading);
  Values<T> result(count);
  copy_values<Host, Device>(result.data(), values, count);
  return result;
}

/// Without a GPU, they share their memory.
template <class T, class Stored>
Values<T> download_result(const Communicator& comm, const DeviceArray<Stored>& values) {
  const TransferClock clock(comm.counters().seconds_downloading);
  return values_of<T>(values.to_array(element_of<Stored>, Shape{values.size()}, Range{0, values.size()}));
}

}  // namespace quinkit
