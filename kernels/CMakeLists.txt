# The kernels are object libraries, so that the tests can link the CPU half with emulated CUDA.
reckon_add_library(reckon_cpu_kernels OBJECT
  bellman/cpu.cpp
  kmeans/cpu.cpp
  kmeans/cpu_block_kernels.cpp
  kmeans/cpu_search.cpp
  kmeans/cpu_seeding.cpp
  kmeans/cpu_sums.cpp
  kmeans/points.cpp
  svm/cpu_evaluator.cpp
  svm/cpu_lanes.cpp
  svm/cpu_trainer.cpp
  svm/points.cpp
)
target_link_libraries(reckon_cpu_kernels PRIVATE hwy::hwy)

set(cuda_sources
  bellman/cuda.cu
  common/device.cu
  kmeans/cuda.cu
  kmeans/cuda_reduce.cu
  kmeans/cuda_search.cu
  kmeans/cuda_sums.cu
  svm/cuda_evaluator.cu
  svm/cuda_trainer.cu
  svm/cuda_values.cu
)
list(TRANSFORM cuda_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(RECKON_CUDA_SOURCES ${cuda_sources} PARENT_SCOPE)

if(RECKON_HAS_CUDA AND NOT RECKON_SANITIZE)
  reckon_add_library(reckon_device_kernels OBJECT ${cuda_sources})
  reckon_configure_cuda(reckon_device_kernels)
else()
  reckon_add_library(reckon_device_kernels OBJECT common/no_cuda.cpp)
endif()
