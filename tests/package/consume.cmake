# Builds and runs the examples as an outside project. ROUTE is `install`, `archive` (a CPack archive
# unpacked elsewhere, and used without nvcc) or `fetch` (FetchContent of the last commit).
set(work ${BUILD}/consumers/${ROUTE})
file(REMOVE_RECURSE ${work})

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(expect_output pattern)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  if(NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "${ARGN} printed:\n${output}")
  endif()
endfunction()

if(ROUTE STREQUAL "install")
  set(prefix ${work}/prefix)
  run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${prefix})
elseif(ROUTE STREQUAL "archive")
  run(${CMAKE_CPACK_COMMAND} --config ${BUILD}/CPackConfig.cmake -B ${work}/packed)
  file(GLOB archive ${work}/packed/*.tar.gz)
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${work}/unpacked)
  file(REMOVE_RECURSE ${work}/packed)
  file(GLOB prefix ${work}/unpacked/*)
  set(options -DCMAKE_CUDA_COMPILER=NOTFOUND -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON)
else()
  execute_process(COMMAND git -C ${SOURCE} rev-parse HEAD OUTPUT_VARIABLE commit
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(options -DGIT_URL=file://${SOURCE} -DGIT_TAG=${commit})
endif()
if(prefix)
  expect_output("version" ${prefix}/bin/reckon info)
  find_program(minizinc minizinc)
  if(minizinc)
    file(WRITE ${work}/three.mzn "include \"globals.mzn\"; var 2..3: x; constraint alldifferent([x, 2]);")
    expect_output("x = 3" ${CMAKE_COMMAND} -E env MZN_SOLVER_PATH=${prefix}/share/minizinc/solvers
                  ${minizinc} --solver reckon ${work}/three.mzn)
  endif()
  list(APPEND options -DCMAKE_PREFIX_PATH=${prefix})
endif()

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${work}/build -G ${GENERATOR}
    -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_BUILD_TYPE=Release -DEXAMPLES=${SOURCE}/docs/examples
    --no-warn-unused-cli ${options})
run(${CMAKE_COMMAND} --build ${work}/build)
expect_output("V\\(0\\) = 13.9024.*inertia [0-9]" ${work}/build/bin/first_program ${SOURCE}/datasets/blobs.csv)
expect_output("optimal, with a penalty of 1\n" ${work}/build/bin/timetable)
expect_output("right on baseline" ${work}/build/bin/own_kernel)
file(REMOVE_RECURSE ${work})
