# Objects, so that programs can link them with either build of the library.
reckon_find_sources(sources *.cpp)
reckon_add_library(reckon_datasets OBJECT ${sources})
