find_package(rapidcheck REQUIRED)
find_package(ZLIB REQUIRED)

reckon_find_sources(suites *_test.cpp)
reckon_add_test_program(io_test ${suites})
reckon_precompile(io_test <gmock/gmock.h>)
target_link_libraries(io_test PRIVATE reckon::io rapidcheck ZLIB::ZLIB)
# RapidCheck uses std::aligned_storage, which C++23 deprecates.
target_compile_options(io_test PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
add_test(NAME io COMMAND io_test)
