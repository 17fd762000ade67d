# Each example is a program in build/bin, written as a user of the library would write it.
add_executable(digits digits/main.cc)
target_link_libraries(digits PRIVATE Skiff::skiff)

# Objects, since nothing refers to a registration and the linker would drop it from an archive.
add_library(scaled_add_op OBJECT custom_op/scaled_add_op.cc)
target_link_libraries(scaled_add_op PUBLIC Skiff::skiff)
add_executable(custom_op custom_op/main.cc)
target_link_libraries(custom_op PRIVATE scaled_add_op)

add_subdirectory(ocr)
