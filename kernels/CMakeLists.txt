reckon_find_sources(cpu_sources */*.cpp)
reckon_find_sources(cuda_sources */*.cu)
reckon_find_sources(refusing_sources */no_cuda.cpp)
list(REMOVE_ITEM cpu_sources ${refusing_sources})
set(RECKON_CUDA_SOURCES ${cuda_sources} PARENT_SCOPE)

# The kernels are object libraries, so that the tests can link the CPU half with emulated CUDA.
reckon_add_library(reckon_cpu_kernels OBJECT ${cpu_sources})
reckon_precompile(reckon_cpu_kernels)
target_link_libraries(reckon_cpu_kernels PRIVATE hwy::hwy)
if(RECKON_SANITIZE)
  # These checks force register tiles into memory, which makes the build several times slower. ASan
  # still sees every access outside a buffer.
  target_compile_options(reckon_cpu_kernels PRIVATE -fno-sanitize-address-use-after-scope
                         -fno-sanitize=alignment,bounds,object-size,pointer-overflow)
endif()

if(RECKON_HAS_CUDA AND NOT RECKON_SANITIZE)
  reckon_add_library(reckon_device_kernels OBJECT ${cuda_sources})
  reckon_configure_cuda(reckon_device_kernels)
else()
  reckon_add_library(reckon_device_kernels OBJECT ${refusing_sources})
endif()
