# Device plug-ins. Each is a folder with a CMakeLists.txt, which returns early if its libraries
# are missing. portable/ holds the kernels that they share.

# Builds all modules whose libraries were found.
add_custom_target(skiff_modules)

# skiff_add_module(NAME SOURCES...) makes the target skiff_NAME, which is build/lib/skiff/NAME.so.
# Skiff loads it when the device NAME is first asked for.
function(skiff_add_module name)
  add_library(skiff_${name} MODULE ${ARGN})
  set_target_properties(skiff_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/skiff)
  target_include_directories(skiff_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(skiff_${name} PRIVATE Skiff::skiff)
  target_link_options(skiff_${name} PRIVATE LINKER:--no-undefined)
  add_dependencies(skiff_modules skiff_${name})
  install(TARGETS skiff_${name} LIBRARY DESTINATION lib/skiff OPTIONAL)
endfunction()

# Says why a module is not built. pip has the options off, so there one that is on was asked for.
function(skiff_leave_out option reason)
  if(SKBUILD AND ${option})
    message(FATAL_ERROR "${option} is on, but the module needs ${reason}")
  elseif(${option})
    message(STATUS "Leaving out the module of ${option}, which needs ${reason}")
  endif()
endfunction()

# skiff_add_portable_kernels(NAME [WITHOUT FAMILY...]) compiles portable/ into a module, against the
# module.h of the calling folder. WITHOUT leaves out portable/FAMILY_kernel.cc, for a module that
# has better kernels for those operators. Sets PORTABLE_SOURCES and PORTABLE_ITEMS to the files of
# the host's side and of the device's.
function(skiff_add_portable_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" WITHOUT)
  set(folder ${PROJECT_SOURCE_DIR}/plugins/portable)
  skiff_glob_sources(sources ${folder})
  foreach(family ${arg_WITHOUT})
    list(REMOVE_ITEM sources ${folder}/${family}_kernel.cc)
  endforeach()
  file(GLOB items CONFIGURE_DEPENDS ${folder}/items/*.h)
  target_sources(skiff_${name} PRIVATE ${sources})
  file(RELATIVE_PATH module ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/module.h)
  target_compile_definitions(skiff_${name} PRIVATE SKIFF_MODULE_HEADER="${module}")
  set(PORTABLE_SOURCES ${sources} PARENT_SCOPE)
  set(PORTABLE_ITEMS ${items} PARENT_SCOPE)
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
