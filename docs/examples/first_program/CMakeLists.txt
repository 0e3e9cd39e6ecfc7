cmake_minimum_required(VERSION 4.4)
project(first_program CXX)

find_package(reckon REQUIRED)
add_executable(first_program main.cpp)
target_link_libraries(first_program PRIVATE reckon::reckon reckon::io)
