reckon_find_sources(sources */*.cpp)
list(FILTER sources EXCLUDE REGEX "/(cli|io)/[^/]+$")
reckon_add_library(reckon_host OBJECT ${sources})
reckon_precompile(reckon_host)
target_compile_definitions(reckon_host PRIVATE RECKON_VERSION="${PROJECT_VERSION}")
target_link_libraries(reckon_host PRIVATE OpenMP::OpenMP_CXX TBB::tbb)

# The whole library but for its device half, which `device_objects` supplies.
function(reckon_assemble target type device_objects)
  reckon_add_library(${target} ${type} $<TARGET_OBJECTS:reckon_host>
                     $<TARGET_OBJECTS:reckon_cpu_kernels> $<TARGET_OBJECTS:${device_objects}>)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_compile_features(${target} PUBLIC cxx_std_20) # The public headers must suit nvcc.
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/host/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX TBB::tbb hwy::hwy)
endfunction()

reckon_assemble(reckon "" reckon_device_kernels)
add_library(reckon::reckon ALIAS reckon)
set_target_properties(reckon PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(RECKON_HAS_CUDA AND NOT RECKON_SANITIZE)
  target_link_libraries(reckon PRIVATE $<BUILD_INTERFACE:CUDA::cudart_static>
                                       $<INSTALL_INTERFACE:reckon::cudart>)
endif()

if(RECKON_BUILD_IO)
  add_subdirectory(io)
endif()

# Opt-in headers for users' own vector code and kernels.
foreach(part simd cuda)
  add_library(reckon_${part} INTERFACE)
  add_library(reckon::${part} ALIAS reckon_${part})
  set_target_properties(reckon_${part} PROPERTIES EXPORT_NAME ${part})
  target_include_directories(reckon_${part} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/kernels/common/include>)
  target_link_libraries(reckon_${part} INTERFACE reckon)
endforeach()
target_link_libraries(reckon_simd INTERFACE hwy::hwy)
target_compile_options(reckon_cuda INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
if(RECKON_HAS_CUDA)
  target_link_libraries(reckon_cuda INTERFACE $<BUILD_INTERFACE:CUDA::cudart_static>
                                              $<INSTALL_INTERFACE:reckon::cudart>)
endif()
