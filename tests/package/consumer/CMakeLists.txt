# An outside project that builds the manual's examples, and knows only C++ itself.
cmake_minimum_required(VERSION 4.4)
project(consumer CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(reckon GIT_REPOSITORY ${GIT_URL} GIT_TAG ${GIT_TAG} OVERRIDE_FIND_PACKAGE)
  FetchContent_MakeAvailable(reckon)
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_subdirectory(${EXAMPLES}/first_program first_program)
add_subdirectory(${EXAMPLES}/own_kernel own_kernel)
add_subdirectory(${EXAMPLES}/timetable timetable)
