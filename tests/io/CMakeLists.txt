find_package(rapidcheck REQUIRED)
find_package(ZLIB REQUIRED)

reckon_add_test_program(io_test binary_test.cpp mdp_file_test.cpp model_file_test.cpp
                        output_test.cpp text_test.cpp)
target_link_libraries(io_test PRIVATE reckon::io rapidcheck ZLIB::ZLIB)
add_test(NAME io COMMAND io_test)
