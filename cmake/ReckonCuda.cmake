# Sets RECKON_HAS_CUDA and, when it is true, enables the language.
set(RECKON_HAS_CUDA OFF)
if(RECKON_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    find_package(CUDAToolkit 13 QUIET)
    set(RECKON_HAS_CUDA ${CUDAToolkit_FOUND})
  endif()
elseif(RECKON_CUDA)
  find_package(CUDAToolkit 13 REQUIRED)
  set(RECKON_HAS_CUDA ON)
endif()

if(NOT RECKON_HAS_CUDA)
  message(STATUS "reckon: building without CUDA")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90) # 90 brings the PTX that later cards compile.
endif()
enable_language(CUDA)
message(STATUS "reckon: building with CUDA ${CUDAToolkit_VERSION} for ${CMAKE_CUDA_ARCHITECTURES}")

# C++20 is the newest that nvcc takes, so the headers that .cu files include keep to it.
function(reckon_configure_cuda target)
  set(flags --expt-relaxed-constexpr --compress-mode=size -Xptxas=-warn-spills
            -Xcompiler=-Wall,-ffp-contract=off)
  if(RECKON_WARNINGS_AS_ERRORS)
    list(APPEND flags -Werror=all-warnings -Xptxas=-Werror)
  endif()
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
endfunction()
