find_package(rapidcheck REQUIRED)
find_package(ZLIB REQUIRED)

reckon_find_sources(suites *_test.cpp)
reckon_add_test_program(io_test ${suites})
reckon_precompile(io_test <gmock/gmock.h>)
target_link_libraries(io_test PRIVATE reckon::io rapidcheck ZLIB::ZLIB)
add_test(NAME io COMMAND io_test)
