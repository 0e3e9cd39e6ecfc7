# Built here too, so that the examples are linted, and so that the emulator runs their kernel.
set(examples ${PROJECT_SOURCE_DIR}/docs/examples)
reckon_add_library(example_objects OBJECT ${examples}/first_program/main.cpp ${examples}/timetable/main.cpp)
if(RECKON_HAS_CUDA)
  reckon_add_executable(emulated_own_kernel ${examples}/own_kernel/main.cpp ${examples}/own_kernel/cpu.cpp)
  reckon_emulate_cuda(emulated_own_kernel ${examples}/own_kernel/gpu.cu)
  target_include_directories(emulated_own_kernel PRIVATE ${examples}/own_kernel)
  target_compile_definitions(emulated_own_kernel PRIVATE WITH_GPU)
  target_link_libraries(emulated_own_kernel PRIVATE reckon_emulated hwy::hwy)
  add_test(NAME package.emulated_kernel COMMAND emulated_own_kernel)
  set_tests_properties(package.emulated_kernel PROPERTIES PASS_REGULAR_EXPRESSION "right on cuda")

  reckon_add_executable(emulated_own_game ${examples}/own_game/main.cpp)
  reckon_emulate_cuda(emulated_own_game ${examples}/own_game/gpu.cu)
  target_compile_definitions(emulated_own_game PRIVATE WITH_GPU)
  target_link_libraries(emulated_own_game PRIVATE reckon_emulated)
  add_test(NAME package.emulated_game COMMAND emulated_own_game)
  set_tests_properties(package.emulated_game PROPERTIES PASS_REGULAR_EXPRESSION "cuda takes 2")
endif()

if(NOT RECKON_INSTALL)
  return()
endif()
foreach(route install archive fetch)
  # `ctest -C full` adds the slow one, which builds the whole library again.
  set(only_when "")
  if(route STREQUAL "fetch")
    set(only_when CONFIGURATIONS full)
  endif()
  add_test(NAME package.${route} ${only_when}
           COMMAND ${CMAKE_COMMAND} -DROUTE=${route} -DSOURCE=${PROJECT_SOURCE_DIR}
                   -DBUILD=${PROJECT_BINARY_DIR} -DGENERATOR=${CMAKE_GENERATOR}
                   -DCOMPILER=${CMAKE_CXX_COMPILER} -P ${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake)
endforeach()
