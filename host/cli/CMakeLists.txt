find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

reckon_add_executable(reckon_cli
  bench.cpp
  info.cpp
  input_options.cpp
  interrupts.cpp
  invocation.cpp
  json_writer.cpp
  kmeans.cpp
  labeled_table.cpp
  main.cpp
  mdp.cpp
  option.cpp
  parser.cpp
  printing.cpp
  progress_line.cpp
  svm.cpp
)
set_target_properties(reckon_cli PROPERTIES OUTPUT_NAME reckon)
target_link_libraries(reckon_cli PRIVATE
  reckon_workloads reckon_datasets reckon::io CLI11::CLI11 fmt::fmt-header-only Threads::Threads)

# CLI11 runs once, for microseconds, and optimizing it takes most of a minute.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)
