find_package(Boost REQUIRED COMPONENTS context CONFIG)
find_package(Threads REQUIRED)

reckon_add_library(reckon_simt STATIC
  runtime/arena.cpp
  runtime/block.cpp
  runtime/control.cpp
  runtime/device.cpp
  runtime/fiber.cpp
  runtime/grid.cpp
  runtime/launch.cpp
  runtime/memory.cpp
  runtime/tensor_core.cpp
  runtime/warp.cpp
)
# Since CUDA 13, Thrust is in a folder of its own.
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE thrust_folders)
target_include_directories(reckon_simt SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} ${thrust_folders})
target_link_libraries(reckon_simt PRIVATE Boost::context Threads::Threads)
# The runtime is the inner loop of every emulated test, and it reads the guards that ASan forbids.
# So it is always optimized and never instrumented; it only tells ASan about stacks and memory.
target_compile_options(reckon_simt PRIVATE -O3 -fopenmp-simd -fno-sanitize=all)
target_compile_definitions(reckon_simt PUBLIC $<$<BOOL:${RECKON_SANITIZE}>:RECKON_SIMT_ASAN>)

# Adds .cu files to `target`, compiled as C++ against the emulator. Each goes through a one-line
# wrapper, so that nvcc can compile the same file for another target.
function(reckon_emulate_cuda target)
  set(simt ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  # Kernels read arrays through vector types.
  set(flags -include ${simt}/language/prelude.hpp -fno-strict-aliasing -Wno-unknown-pragmas
            $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/emulated/${name}.cpp)
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"${source}\"\n")
    target_sources(${target} PRIVATE ${wrapper})
    # A source's include folders come before its target's.
    set_source_files_properties(${wrapper} TARGET_DIRECTORY ${target} PROPERTIES
      INCLUDE_DIRECTORIES ${simt}/include
      COMPILE_OPTIONS "${flags}"
      COMPILE_DEFINITIONS THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
  endforeach()
  target_link_libraries(${target} PRIVATE reckon_simt)
endfunction()

# The whole library with emulated CUDA, to link in place of reckon::reckon.
reckon_add_library(reckon_emulated_kernels OBJECT)
reckon_emulate_cuda(reckon_emulated_kernels ${RECKON_CUDA_SOURCES})
reckon_assemble(reckon_emulated STATIC reckon_emulated_kernels)
target_link_libraries(reckon_emulated PUBLIC reckon_simt)

set(portable_tests tests/primitives_test.cu tests/tensor_core_test.cu
                   ../mdp/function_kernel_test.cu)

reckon_add_test_program(simt_tests)
reckon_emulate_cuda(simt_tests ${portable_tests} tests/planted_bugs_test.cu tests/runtime_test.cu)
target_link_libraries(simt_tests PRIVATE reckon_emulated)
foreach(order forward reverse shuffle)
  add_test(NAME simt.${order} COMMAND simt_tests)
  set_tests_properties(simt.${order} PROPERTIES ENVIRONMENT RECKON_SIMT_ORDER=${order})
endforeach()

if(NOT RECKON_SANITIZE)
  reckon_add_test_program(simt_device_tests ${portable_tests})
  reckon_configure_cuda(simt_device_tests)
  # Thrust's scan spills registers, which does no harm in a test.
  target_compile_options(simt_device_tests PRIVATE -Xptxas=--disable-warnings)
  target_link_libraries(simt_device_tests PRIVATE reckon::reckon CUDA::cudart_static)
  add_test(NAME simt.device COMMAND simt_device_tests)
  set_tests_properties(simt.device PROPERTIES
    SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests.\n. +SKIPPED")
endif()
