#pragma once

/// Marks what liboneflow exports, to users or to the CUDA back end; everything else is hidden.
#define ONEFLOW_API __attribute__((visibility("default")))

/// Marks scalar code that both devices compile.
#ifdef __CUDACC__
#define ONEFLOW_HOST_DEVICE __host__ __device__
#else
#define ONEFLOW_HOST_DEVICE
#endif
