# The `skiff` command. Each subcommand is one file, which registers itself.
skiff_glob_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(skiff_command ${sources})
set_target_properties(skiff_command PROPERTIES OUTPUT_NAME skiff)
target_include_directories(skiff_command PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(skiff_command PRIVATE SKIFF_VERSION="${PROJECT_VERSION}")
target_link_libraries(skiff_command PRIVATE skiff)
