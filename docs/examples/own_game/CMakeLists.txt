cmake_minimum_required(VERSION 4.4)
project(own_game CXX)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_ARCHITECTURES 80)
  enable_language(CUDA) # Before find_package, so that reckon shares this compiler's runtime.
endif()
find_package(reckon REQUIRED)

add_executable(own_game main.cpp)
target_link_libraries(own_game PRIVATE reckon::reckon)
if(CMAKE_CUDA_COMPILER AND reckon_HAS_CUDA)
  target_sources(own_game PRIVATE gpu.cu)
  target_compile_definitions(own_game PRIVATE WITH_GPU)
  target_link_libraries(own_game PRIVATE reckon::cuda)
endif()
