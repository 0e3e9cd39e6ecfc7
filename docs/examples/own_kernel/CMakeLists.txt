cmake_minimum_required(VERSION 4.4)
project(own_kernel CXX)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_ARCHITECTURES 80)
  enable_language(CUDA) # Before find_package, so that reckon shares this compiler's runtime.
endif()
find_package(reckon REQUIRED)

add_executable(own_kernel main.cpp cpu.cpp)
target_include_directories(own_kernel PRIVATE .) # Highway includes cpu.cpp again for each target.
target_link_libraries(own_kernel PRIVATE reckon::simd)
if(CMAKE_CUDA_COMPILER AND reckon_HAS_CUDA)
  target_sources(own_kernel PRIVATE gpu.cu)
  target_compile_definitions(own_kernel PRIVATE WITH_GPU)
  target_link_libraries(own_kernel PRIVATE reckon::cuda)
endif()
