find_package(GTest REQUIRED)

set(RECKON_TEST_DATA ${PROJECT_SOURCE_DIR}/../shared/data CACHE PATH
    "Public data with reference answers; the tests that need it skip when it is absent")

# A GoogleTest program. Tests compile without optimization, as the work is in the library.
function(reckon_add_test_program target)
  reckon_add_executable(${target} ${ARGN})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  target_compile_definitions(${target} PRIVATE
    RECKON_TEST_DATA="${RECKON_TEST_DATA}" RECKON_DATASETS="${PROJECT_SOURCE_DIR}/datasets")
  target_link_libraries(${target} PRIVATE GTest::gmock_main)
endfunction()

if(RECKON_HAS_CUDA)
  add_subdirectory(simt)
endif()
add_subdirectory(io)
if(RECKON_BUILD_CLI)
  add_subdirectory(cli)
endif()
