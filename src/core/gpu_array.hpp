#pragma once

#include <memory>
#include <vector>

#include "core/cuda_launch.hpp"

namespace quinkit {

/// Returns when the values are there. Either end may be the host or the GPU.
template <class T>
void copy_in_stream(T* to, const T* from, Index count, cudaStream_t stream = main_stream()) {
  check_cuda(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream));
  check_cuda(cudaStreamSynchronize(stream));
}

/// The working memory of hand-written kernels. It keeps what it has, since a GPU allocates slowly.
template <class T>
class GpuArray {
 public:
  GpuArray() = default;
  explicit GpuArray(Index size) { resize(size); }
  explicit GpuArray(const std::vector<T>& values) { assign(values); }

  T* data() const { return values_.get(); }
  Index size() const { return size_; }

  /// Leaves all values unset.
  void resize(Index size) {
    if (size > capacity_) {
      *this = {};  // frees the old memory first
      void* memory = nullptr;
      check_cuda(cudaMalloc(&memory, size * sizeof(T)));
      values_.reset(static_cast<T*>(memory));
      capacity_ = size;
    }
    size_ = size;
  }

  void assign(const std::vector<T>& values) {
    resize(std::ssize(values));
    copy_in_stream(data(), values.data(), size_);
  }

 private:
  struct Free {
    void operator()(T* values) const { cudaFree(values); }
  };

  std::unique_ptr<T, Free> values_;
  Index size_ = 0;
  Index capacity_ = 0;
};

}  // namespace quinkit
