find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)

reckon_find_sources(sources *.cpp)
reckon_add_executable(reckon_cli ${sources})
reckon_precompile(reckon_cli)
set_target_properties(reckon_cli PROPERTIES OUTPUT_NAME reckon)
target_link_libraries(reckon_cli PRIVATE
  reckon_workloads reckon_datasets reckon::io CLI11::CLI11 Threads::Threads)

# CLI11 runs once, for microseconds, and optimizing it takes most of a minute.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

add_subdirectory(flatzinc)
