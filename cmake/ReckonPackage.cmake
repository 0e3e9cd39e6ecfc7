# Install rules, the find_package files, and the CPack archive.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/reckon)

set(libraries reckon reckon_simd reckon_cuda)
if(RECKON_BUILD_IO)
  list(APPEND libraries reckon_io)
  set_target_properties(reckon_io PROPERTIES INSTALL_RPATH $ORIGIN)
endif()
install(TARGETS ${libraries} EXPORT reckon)
install(EXPORT reckon NAMESPACE reckon:: FILE reckon-targets.cmake DESTINATION ${package_folder})
install(DIRECTORY host/include/ kernels/common/include/ TYPE INCLUDE)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(RECKON_BUILD_CLI)
  file(RELATIVE_PATH to_libraries /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
  set_target_properties(reckon_cli fzn_reckon PROPERTIES INSTALL_RPATH $ORIGIN/${to_libraries})
  install(TARGETS reckon_cli fzn_reckon)
endif()

# A copy of the static CUDA runtime lets programs link the library with no toolkit installed.
if(RECKON_HAS_CUDA)
  get_target_property(cudart CUDA::cudart_static IMPORTED_LOCATION)
  file(REAL_PATH ${cudart} cudart)
  install(FILES ${cudart} DESTINATION ${CMAKE_INSTALL_LIBDIR}/reckon RENAME libcudart_static.a)
endif()

get_target_property(library_type reckon TYPE)
configure_package_config_file(cmake/reckon-config.cmake.in reckon-config.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(reckon-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/reckon-config.cmake
              ${PROJECT_BINARY_DIR}/reckon-config-version.cmake
        DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME reckon-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES /build/ "/\\\\.git/")
  include(CPack)
endif()
