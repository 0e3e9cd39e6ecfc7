find_package(ZLIB REQUIRED)
find_package(FastFloat REQUIRED)
find_package(Iconv REQUIRED)
find_package(pugixml REQUIRED)

reckon_find_sources(sources *.cpp)
reckon_add_library(reckon_io_objects OBJECT ${sources})
reckon_precompile(reckon_io_objects)
# Whoever links the objects gets these with them, and brings a build of the core.
target_link_libraries(reckon_io_objects PRIVATE
  ZLIB::ZLIB Iconv::Iconv FastFloat::fast_float pugixml::pugixml)

reckon_add_library(reckon_io $<TARGET_OBJECTS:reckon_io_objects>)
add_library(reckon::io ALIAS reckon_io)
set_target_properties(reckon_io PROPERTIES EXPORT_NAME io LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(reckon_io PUBLIC reckon PRIVATE ZLIB::ZLIB pugixml::pugixml)
if(NOT Iconv_IS_BUILT_IN)
  target_link_libraries(reckon_io PRIVATE ${Iconv_LIBRARIES})
endif()
