// Stand-ins for cuBLAS, whose matrices are column-major.
#include <cublas_v2.h>

#include "counts.h"
#include "stand_ins/values.h"

using namespace oneflow;
using namespace oneflow::emulation;

struct cublasContext {
  int device;
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};

cublasStatus_t cublasGetProperty(libraryPropertyType /*type*/, int* value) {
  *value = 0;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "an emulated error"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  expect_no_capture("a cuBLAS handle is created during a capture");
  *handle = new cublasContext{current_device()};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t /*mode*/) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
  *handle = {handle->device, streamId};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t workspaceSizeInBytes) {
  const auto lock = lock_machine();
  expect(reinterpret_cast<uintptr_t>(workspace) % 256 == 0, "cuBLAS needs a workspace aligned to 256 bytes");
  expect_memory(workspace, workspaceSizeInBytes, handle->device);
  handle->has_workspace = true;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx_64(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,
                                             int64_t m, int64_t n, int64_t k, const void* alpha, const void* A,
                                             cudaDataType Atype, int64_t lda, long long strideA, const void* B,
                                             cudaDataType Btype, int64_t ldb, long long strideB, const void* beta,
                                             void* C, cudaDataType Ctype, int64_t ldc, long long strideC,
                                             int64_t batchCount, cublasComputeType_t computeType,
                                             cublasGemmAlgo_t /*algo*/) {
  const auto lock = lock_machine();
  const DType dtype = Ctype == CUDA_R_16F    ? float16
                      : Ctype == CUDA_R_16BF ? bfloat16
                      : Ctype == CUDA_R_32F  ? float32
                                             : float64;
  const bool tf32 = computeType == CUBLAS_COMPUTE_32F_FAST_TF32;
  const bool a_is_plain = transa == CUBLAS_OP_N;
  const bool b_is_plain = transb == CUBLAS_OP_N;
  expect(handle->device == current_device(), "a cuBLAS handle is used on another device");
  expect(handle->has_workspace, "cuBLAS has no workspace of ours: setting the stream drops it");
  expect(Atype == Ctype && Btype == Ctype, "cuBLAS is given mixed types");
  expect(tf32 ? dtype == float32 : computeType == (dtype == float64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F),
         "the compute type does not fit the data");
  expect(m > 0 && n > 0 && k > 0 && lda >= (a_is_plain ? m : k) && ldb >= (b_is_plain ? k : n) && ldc >= m,
         "a leading dimension is less than the rows that are stored");
  counts().tf32_calls += tf32 ? 1 : 0;

  enqueue(handle->stream, [=, scale = read_factor(alpha, dtype), kept = read_factor(beta, dtype)] {
    const auto size = static_cast<int64_t>(itemsize(dtype));
    for (int64_t batch = 0; batch < batchCount; ++batch) {
      const auto a = read_values(static_cast<const std::byte*>(A) + batch * strideA * size,
                                 a_is_plain ? (k - 1) * lda + m : (m - 1) * lda + k, dtype, tf32);
      const auto b = read_values(static_cast<const std::byte*>(B) + batch * strideB * size,
                                 b_is_plain ? (n - 1) * ldb + k : (k - 1) * ldb + n, dtype, tf32);
      for (int64_t column = 0; column < n; ++column) {
        std::vector<double> sums(m);
        for (int64_t i = 0; i < k; ++i) {
          const double factor = b[b_is_plain ? column * ldb + i : i * ldb + column];
          for (int64_t row = 0; row < m; ++row) sums[row] += a[a_is_plain ? i * lda + row : row * lda + i] * factor;
        }
        blend_values(sums.data(), m, scale, kept, static_cast<std::byte*>(C) + (batch * strideC + column * ldc) * size,
                     dtype);
      }
    }
    return true;
  });
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                               int64_t n, int64_t k, const void* alpha, const void* A, cudaDataType Atype, int64_t lda,
                               const void* B, cudaDataType Btype, int64_t ldb, const void* beta, void* C,
                               cudaDataType Ctype, int64_t ldc, cublasComputeType_t computeType,
                               cublasGemmAlgo_t algo) {
  return cublasGemmStridedBatchedEx_64(handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B, Btype, ldb, 0, beta,
                                       C, Ctype, ldc, 0, 1, computeType, algo);
}
