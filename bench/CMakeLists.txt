reckon_find_sources(families families/*.cpp)
reckon_add_library(reckon_workloads OBJECT compare.cpp workloads.cpp ${families})

if(RECKON_BUILD_BENCHMARKS)
  find_package(benchmark REQUIRED)
  reckon_add_executable(reckon_benchmarks suite.cpp)
  target_link_libraries(reckon_benchmarks PRIVATE
    reckon_workloads reckon_datasets reckon::reckon benchmark::benchmark)

  reckon_add_executable(reckon_copy_bandwidth copy_bandwidth.cpp)
  target_link_libraries(reckon_copy_bandwidth PRIVATE reckon::reckon)

  reckon_find_sources(bridges peers/*bridge.cpp)
  reckon_add_library(reckon_peer_bridge MODULE ${bridges})
  target_link_libraries(reckon_peer_bridge PRIVATE reckon_datasets reckon::io)

  reckon_add_executable(reckon_search_race EXCLUDE_FROM_ALL peers/search_race.cpp) # Needs Boost.Graph.
  target_link_libraries(reckon_search_race PRIVATE reckon::io)
endif()
