find_package(GTest REQUIRED)

# One binary: linking and starting many would cost more than running them.
skiff_glob_sources(sources support phi framework operators)
add_executable(skiff_tests ${sources})
target_include_directories(skiff_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(skiff_tests PRIVATE -O0)
target_link_libraries(skiff_tests PRIVATE skiff GTest::gtest hwy::hwy)
add_test(NAME unit COMMAND skiff_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
