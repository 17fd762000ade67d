# The `skiff` command. Each subcommand is one file, which registers itself. The objects are a target
# of their own so that a test can link them with further passes.
skiff_glob_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(skiff_command_objects OBJECT ${sources})
target_include_directories(skiff_command_objects PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(skiff_command_objects PUBLIC skiff PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(skiff_command_objects PRIVATE absl::cleanup absl::strings)

add_executable(skiff_command)
target_link_libraries(skiff_command PRIVATE skiff_command_objects glog::glog)
# It uses the public API, and has copies of these few hidden helpers, which keep no state.
set(helpers "/(framework/io/(file|foreign_files|model_folder)|phi/common/printable)\\.cc")
target_sources(skiff_command PRIVATE "$<FILTER:$<TARGET_OBJECTS:skiff>,INCLUDE,${helpers}>")
set_target_properties(skiff_command PROPERTIES OUTPUT_NAME skiff)
