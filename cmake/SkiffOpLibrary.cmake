# skiff_add_op_library(NAME SOURCES...) makes the target NAME, which is the plug-in NAME.so. Its
# sources may use "skiff/framework/op.h" or <paddle/extension.h>. `skiff build-op` does the same.
function(skiff_add_op_library name)
  add_library(${name} MODULE ${ARGN})
  # Hidden, so that a kernel with the C++ name of one of Skiff's is not resolved to that one.
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(${name} PRIVATE Skiff::extension)
  target_link_options(${name} PRIVATE LINKER:--no-undefined)
  # CMake's default is not to optimise at all.
  target_compile_options(${name} PRIVATE $<$<CONFIG:>:-O2>)
endfunction()
