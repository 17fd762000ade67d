cmake_minimum_required(VERSION 3.22)
project(scaled_tanh LANGUAGES CXX)

find_package(Skiff REQUIRED)

# Makes scaled_tanh_op.so.
skiff_add_op_library(scaled_tanh_op scaled_tanh_op.cc)

enable_testing()
add_executable(scaled_tanh_test test/scaled_tanh_test.cc)
target_link_libraries(scaled_tanh_test PRIVATE Skiff::skiff)
add_test(NAME known_answers COMMAND scaled_tanh_test $<TARGET_FILE:scaled_tanh_op>)
add_test(NAME check_op
  COMMAND Skiff::command check-op scaled_tanh --plugin $<TARGET_FILE:scaled_tanh_op>)
