# All of these are the distribution's packages; `dev` lists their names.
find_package(absl REQUIRED)
find_package(dlpack REQUIRED)
find_package(glog REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
find_package(simdjson REQUIRED)
find_library(PTHREADPOOL_LIBRARY pthreadpool REQUIRED)
