# Each example is a program in build/bin, written as a user of the library would write it.
add_executable(digits digits/main.cc)
target_link_libraries(digits PRIVATE Skiff::skiff)
add_executable(train_digits train/main.cc)
target_link_libraries(train_digits PRIVATE Skiff::skiff)

add_executable(digits_c c_api/main.c)
target_link_libraries(digits_c PRIVATE Skiff::c)
target_compile_options(digits_c PRIVATE -std=c99 -pedantic)
# So that it is linked with any sanitizer that the library needs.
set_target_properties(digits_c PROPERTIES LINKER_LANGUAGE CXX)

# A project of its own, which the tests build against an installed Skiff. It is named here for lint.
skiff_add_op_library(scaled_tanh_op custom_op/scaled_tanh_op.cc)
set_target_properties(scaled_tanh_op PROPERTIES EXCLUDE_FROM_ALL ON)

# The same, for `skiff build-op`.
skiff_add_op_library(soft_clip_op paddle_op/soft_clip_op.cc)
set_target_properties(soft_clip_op PROPERTIES EXCLUDE_FROM_ALL ON)

# Objects, since nothing refers to a registration and the linker would drop it from an archive.
add_library(scaled_add_op OBJECT op_hooks/scaled_add_op.cc)
target_link_libraries(scaled_add_op PUBLIC Skiff::skiff)
add_executable(op_hooks op_hooks/main.cc)
target_link_libraries(op_hooks PRIVATE scaled_add_op)

add_executable(tensor_parallel tensor_parallel/main.cc)
target_link_libraries(tensor_parallel PRIVATE Skiff::skiff)

add_subdirectory(ocr)
