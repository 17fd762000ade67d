# `./dev soak`. It needs no GoogleTest.
add_executable(skiff_soak main.cc soak.cc ocr_like_model.cc ../support/allocations.cc)
target_include_directories(skiff_soak PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(skiff_soak PRIVATE -O0)
target_link_libraries(skiff_soak PRIVATE skiff absl::strings)

if(sanitized)
  add_test(NAME soak COMMAND skiff_soak --shapes 60 --ignore-memory)
else()
  add_test(NAME soak COMMAND skiff_soak --shapes 500)
endif()
