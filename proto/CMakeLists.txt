# Protobuf aborts a process in which two schemas have one path, and Paddle's is "framework.proto".
# Ours is therefore compiled as "skiff/proto/framework.proto".
set(generated_dir ${PROJECT_BINARY_DIR}/generated)
set(generated ${generated_dir}/skiff/proto/framework.pb.cc ${generated_dir}/skiff/proto/framework.pb.h)
file(MAKE_DIRECTORY ${generated_dir})
add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc --proto_path=skiff/proto=${CMAKE_CURRENT_SOURCE_DIR}
          --cpp_out=${generated_dir} skiff/proto/framework.proto
  DEPENDS framework.proto
  VERBATIM)

add_library(skiff_proto STATIC ${generated})
set_target_properties(skiff_proto PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_compile_options(skiff_proto PRIVATE -w)
# Otherwise a debug build would print a complaint about each name that is not UTF-8.
target_compile_definitions(skiff_proto PRIVATE NDEBUG)
target_include_directories(skiff_proto SYSTEM PUBLIC ${generated_dir})
target_link_libraries(skiff_proto PUBLIC protobuf::libprotobuf)
