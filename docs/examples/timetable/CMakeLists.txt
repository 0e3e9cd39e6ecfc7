cmake_minimum_required(VERSION 4.4)
project(timetable CXX)

find_package(reckon REQUIRED)
add_executable(timetable main.cpp)
target_link_libraries(timetable PRIVATE reckon::reckon)
