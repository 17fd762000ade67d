# Module by module, since Debian ships OpenCV's CMake files only with the whole of OpenCV.
find_path(OPENCV_INCLUDE_DIR opencv2/imgcodecs.hpp PATH_SUFFIXES opencv4)
find_library(OPENCV_CORE opencv_core)
find_library(OPENCV_IMGPROC opencv_imgproc)
find_library(OPENCV_IMGCODECS opencv_imgcodecs)
find_package(yaml-cpp QUIET)
if(NOT (OPENCV_INCLUDE_DIR AND OPENCV_CORE AND OPENCV_IMGPROC AND OPENCV_IMGCODECS AND yaml-cpp_FOUND))
  message(STATUS "Leaving out the OCR example, which needs OpenCV and yaml-cpp")
  return()
endif()

skiff_glob_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(ocr ${sources})
target_include_directories(ocr SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR})
# yaml-cpp's target has had a namespace since 0.8.
target_link_libraries(ocr PRIVATE Skiff::skiff ${OPENCV_CORE} ${OPENCV_IMGPROC} ${OPENCV_IMGCODECS}
  $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
