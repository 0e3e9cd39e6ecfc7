find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

set(RECKON_TEST_DATA ${PROJECT_SOURCE_DIR}/../shared/data CACHE PATH
    "Public data with reference answers; the tests that need it skip when it is absent")

# Tests compile without optimization, as the work is in the library.
function(reckon_configure_test target)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  target_compile_definitions(${target} PRIVATE
    RECKON_TEST_DATA="${RECKON_TEST_DATA}" RECKON_DATASETS="${PROJECT_SOURCE_DIR}/datasets")
  target_link_libraries(${target} PRIVATE GTest::gmock_main)
endfunction()

function(reckon_add_test_program target)
  reckon_add_executable(${target} ${ARGN})
  reckon_configure_test(${target})
endfunction()

# The backend tests are compiled once, and linked with real CUDA and with the emulator.
reckon_find_sources(suites */*_test.cpp)
list(FILTER suites EXCLUDE REGEX "/(cli|io)/[^/]+$|/device_dispatch_test")
reckon_add_library(backend_test_objects OBJECT ${suites})
reckon_configure_test(backend_test_objects)
reckon_precompile(backend_test_objects <gmock/gmock.h> <nlohmann/json.hpp>)
target_link_libraries(backend_test_objects PRIVATE nlohmann_json::nlohmann_json)
reckon_find_sources(references */reference.cpp)
reckon_add_library(reference_objects OBJECT ${references}) # Brute force, so optimized.
set(backend_test_parts backend_test_objects reference_objects reckon_workloads reckon_datasets)

reckon_add_test_program(backend_tests)
target_link_libraries(backend_tests PRIVATE ${backend_test_parts} reckon::io)
foreach(simd baseline avx2 avx2_vnni avx512 avx512_vnni)
  # Under the sanitizers, the others wait for `ctest -C full`.
  set(only_when "")
  if(RECKON_SANITIZE AND NOT simd MATCHES "^(avx2|avx512_vnni)$")
    set(only_when CONFIGURATIONS full)
  endif()
  add_test(NAME cpu.${simd} ${only_when} COMMAND backend_tests --gtest_filter=*/cpu_${simd})
  list(APPEND may_skip cpu.${simd})
endforeach()
add_test(NAME cuda.device COMMAND backend_tests --gtest_filter=*/cuda)
add_test(NAME host COMMAND backend_tests --gtest_filter=-Backends/*)
add_test(NAME games.whole_sets CONFIGURATIONS full
         COMMAND backend_tests --gtest_also_run_disabled_tests --gtest_filter=Solver.DISABLED_*)
add_test(NAME search.whole_sets CONFIGURATIONS full
         COMMAND backend_tests --gtest_also_run_disabled_tests --gtest_filter=*Search.DISABLED_*)
set_tests_properties(${may_skip} cuda.device PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests")

if(RECKON_HAS_CUDA)
  add_subdirectory(simt)
  reckon_add_test_program(emulated_tests core/device_dispatch_test.cpp)
  target_link_libraries(emulated_tests PRIVATE ${backend_test_parts} reckon_io_objects reckon_emulated)
  reckon_emulate_cuda(emulated_tests games/own_game_test.cu)
  set(orders shuffle forward reverse)
  set(filter */cuda:DeviceDispatch.*)
  if(RECKON_SANITIZE) # The reference answers take minutes there.
    set(orders shuffle)
    string(APPEND filter -*/MdpPublicData.*:*/SvmReference.*)
  endif()
  foreach(order IN LISTS orders)
    add_test(NAME cuda.emulated.${order} COMMAND emulated_tests --gtest_filter=${filter})
    set_tests_properties(cuda.emulated.${order} PROPERTIES
      ENVIRONMENT RECKON_SIMT_ORDER=${order} COST 1000) # The longest, so they start first.
  endforeach()
else()
  add_test(NAME cuda.emulated COMMAND ${CMAKE_COMMAND} -E echo "needs the CUDA Toolkit's headers")
  set_tests_properties(cuda.emulated PROPERTIES SKIP_REGULAR_EXPRESSION "needs")
endif()

add_subdirectory(io)
add_subdirectory(package)
if(RECKON_BUILD_CLI)
  add_subdirectory(cli)
endif()
