#include "solvers/determinant/cuda/panel_steps.hpp"

namespace quinkit::determinant {
namespace {

void check_cusolver(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS)
    throw std::runtime_error("cuSOLVER failed with status " + std::to_string(status));
}

template <class T>
constexpr cudaDataType data_type =
    is_complex<T> ? (sizeof(T) == 8 ? CUDA_C_32F : CUDA_C_64F) : (sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F);

/// Marks a failed Cholesky with a zero, so that the host takes over and names the pivot.
template <class T>
__global__ void collect_pivots(Method method, Block<T> panel, const std::int64_t* rows, const int* status,
                               Pivot* pivots) {
  const Index step = thread_in_grid();
  if (step >= panel.columns) return;
  const Complex diagonal = widened(panel(step, step));
  pivots[step] = method == Method::lu ? Pivot{rows[step] - 1, diagonal}
                                      : Pivot{step, *status == 0 ? diagonal.real() * diagonal.real() : 0.0};
}

}  // namespace

template <class T>
PanelSteps<T>::PanelSteps(Index columns) : swaps_(columns), status_(1), pivots_(columns) {
  int least = 0;
  int greatest = 0;
  check_cuda(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  check_cuda(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, greatest));
  check_cusolver(cusolverDnCreate(&handle_));
  check_cusolver(cusolverDnSetStream(handle_, stream_));
  check_cusolver(cusolverDnCreateParams(&parameters_));
}

template <class T>
PanelSteps<T>::~PanelSteps() {
  cusolverDnDestroyParams(parameters_);
  cusolverDnDestroy(handle_);
  cudaStreamDestroy(stream_);
}

template <class T>
bool PanelSteps<T>::try_elimination(Block<T> copy, Block<T> panel, std::span<Pivot> pivots) {
  if (!RowEliminator<T>::can_take(panel.rows)) return false;
  eliminator_.run(stream_, RowWork<T>{.first = copy, .pivots = pivots_.data(), .factors = panel});
  copy_in_stream(pivots.data(), pivots_.data(), panel.columns, stream_);
  return true;
}

template <class T>
void PanelSteps<T>::factor_lu(Block<T> panel) {
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  check_cusolver(cusolverDnXgetrf_bufferSize(handle_, parameters_, panel.rows, panel.columns, data_type<T>,
                                             panel.values, panel.pitch, data_type<T>, &device_bytes, &host_bytes));
  workspace_.resize(static_cast<Index>(device_bytes));
  host_workspace_.resize(host_bytes);
  check_cusolver(cusolverDnXgetrf(handle_, parameters_, panel.rows, panel.columns, data_type<T>, panel.values,
                                  panel.pitch, swaps_.data(), data_type<T>, workspace_.data(), device_bytes,
                                  host_workspace_.data(), host_bytes, status_.data()));
}

template <class T>
void PanelSteps<T>::factor_cholesky(Block<T> panel) {
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  check_cusolver(cusolverDnXpotrf_bufferSize(handle_, parameters_, CUBLAS_FILL_MODE_LOWER, panel.columns, data_type<T>,
                                             panel.values, panel.pitch, data_type<T>, &device_bytes, &host_bytes));
  workspace_.resize(static_cast<Index>(device_bytes));
  host_workspace_.resize(host_bytes);
  check_cusolver(cusolverDnXpotrf(handle_, parameters_, CUBLAS_FILL_MODE_LOWER, panel.columns, data_type<T>,
                                  panel.values, panel.pitch, data_type<T>, workspace_.data(), device_bytes,
                                  host_workspace_.data(), host_bytes, status_.data()));
}

template <class T>
void PanelSteps<T>::read_pivots(Method method, Block<T> panel, std::span<Pivot> pivots) {
  launch(collect_pivots<T>, {divide_up(panel.columns, 256), 256, 0, stream_}, method, panel, swaps_.data(),
         status_.data(), pivots_.data());
  copy_in_stream(pivots.data(), pivots_.data(), panel.columns, stream_);
}

#define QUINKIT_INSTANTIATE(T) template class PanelSteps<T>;
QUINKIT_FOR_EACH_SCALAR(QUINKIT_INSTANTIATE)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::determinant
