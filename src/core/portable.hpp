#pragma once

// Marks a function for host and device, in headers that must also compile without Kokkos.
#if defined(__CUDACC__) || defined(__HIPCC__)
#define QUINKIT_PORTABLE __host__ __device__ inline
#else
#define QUINKIT_PORTABLE inline
#endif
