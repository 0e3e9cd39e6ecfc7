reckon_add_executable(fzn_reckon main.cpp ../exit_status.cpp ../interrupts.cpp ../option.cpp
                      ../printing.cpp ../progress_line.cpp)
set_target_properties(fzn_reckon PROPERTIES OUTPUT_NAME fzn-reckon)
target_link_libraries(fzn_reckon PRIVATE reckon::io Threads::Threads)

# The solver's description names it by a relative path, so that an archive works wherever it is put.
set(minizinc ${PROJECT_BINARY_DIR}/share/minizinc)
set(solver ../../../bin/fzn-reckon)
configure_file(reckon.msc.in ${minizinc}/solvers/reckon.msc @ONLY)
reckon_find_sources(library library/*.mzn)
file(MAKE_DIRECTORY ${minizinc}/reckon)
foreach(file IN LISTS library)
  configure_file(${file} ${minizinc}/reckon/ COPYONLY)
endforeach()

if(RECKON_INSTALL)
  file(RELATIVE_PATH solver ${CMAKE_INSTALL_FULL_DATADIR}/minizinc/solvers
       ${CMAKE_INSTALL_FULL_BINDIR}/fzn-reckon)
  configure_file(reckon.msc.in reckon.msc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/reckon.msc DESTINATION ${CMAKE_INSTALL_DATADIR}/minizinc/solvers)
  install(FILES ${library} DESTINATION ${CMAKE_INSTALL_DATADIR}/minizinc/reckon)
endif()
