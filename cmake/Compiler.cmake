set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# An installation still finds libraries outside the system's folders, such as CUDA's.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Most code runs once for a model, and compiles twice as fast like this. Library.cmake raises the
# level for the code that runs on every input.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")

# For Clang. One build serves the tests and the fuzzers. The two checks left out need type
# information that the library hides.
set(CMAKE_CXX_FLAGS_SANITIZE "-O0 -DNDEBUG -D_GLIBCXX_ASSERTIONS -gline-tables-only \
  -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr,function -fno-sanitize-recover=all")
# The sanitizers' runtime is in the program, so a module must be linked without it. As a library,
# this comes after a target's own --no-undefined.
if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
  link_libraries($<BUILD_INTERFACE:-Wl,-z,undefs>)
endif()

add_compile_options(-Wall -Wextra $<$<BOOL:${SKIFF_WERROR}>:-Werror>)
# Registration errors name source files, and should do so from the root. ccache makes paths relative.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/= -fmacro-prefix-map=../=)

find_program(SKIFF_CCACHE ccache)
if(SKIFF_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${SKIFF_CCACHE})
endif()

# Sources are found by folder, so that adding an operator or a test edits no list.
function(skiff_glob_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cc" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
