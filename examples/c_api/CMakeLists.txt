cmake_minimum_required(VERSION 3.22)
project(digits_c C)

find_package(Skiff REQUIRED)
add_executable(digits_c main.c)
target_link_libraries(digits_c PRIVATE Skiff::c)
