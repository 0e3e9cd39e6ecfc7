# The settings that every target of this project compiles with. None of them reaches users' code.
function(reckon_configure target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 23 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}
    ${PROJECT_SOURCE_DIR}/host/include
    ${PROJECT_SOURCE_DIR}/kernels/common/include)

  # Error bounds count each rounding, so the compiler must not fuse what the source keeps apart.
  set(flags -Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno -fno-semantic-interposition)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    list(APPEND flags -O3 -DNDEBUG) # A parent project with no build type still gets fast kernels.
  endif()
  if(RECKON_WARNINGS_AS_ERRORS)
    list(APPEND flags -Werror)
  endif()
  if(RECKON_SANITIZE)
    # Thrust's host system binds references to null pointers on purpose.
    set(sanitizers -fsanitize=address,undefined -fno-sanitize=null -fno-sanitize-recover=all)
    list(APPEND flags ${sanitizers} -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE ${sanitizers})
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
endfunction()

function(reckon_add_library target)
  add_library(${target} ${ARGN})
  reckon_configure(${target})
endfunction()

function(reckon_add_executable target)
  add_executable(${target} ${ARGN})
  reckon_configure(${target})
endfunction()

# For a target of many files, where parsing the same headers would take half the time.
function(reckon_precompile target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <numeric> <optional> <span>
    <sstream> <stop_token> <string> <variant> <vector> ${ARGN})
endfunction()

# The files that match the patterns, from the current folder. Each build looks for new ones.
function(reckon_find_sources variable)
  file(GLOB found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()
