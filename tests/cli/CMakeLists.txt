find_package(nlohmann_json REQUIRED)

reckon_add_test_program(cli_test cli_test.cpp)
target_compile_definitions(cli_test PRIVATE RECKON_COMMAND="$<TARGET_FILE:reckon_cli>")
target_link_libraries(cli_test PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(cli_test reckon_cli)
add_test(NAME cli COMMAND cli_test)
