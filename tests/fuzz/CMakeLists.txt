# The libFuzzer targets, as a project of its own: it needs Clang, and only the few sources that list a checkpoint.
cmake_minimum_required(VERSION 3.22)
project(oneflow_fuzzers LANGUAGES CXX)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
list(APPEND CMAKE_MODULE_PATH ${root}/cmake)
find_package(Archives MODULE REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_package(glog REQUIRED)
find_package(nlohmann_json REQUIRED)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined
                    -fno-sanitize=vptr -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

file(GLOB formats CONFIGURE_DEPENDS ${root}/api/src/io/archive/* ${root}/api/src/io/formats/* ${root}/api/src/io/pickle/*)
list(FILTER formats EXCLUDE REGEX writer)
set(io block content cursor file json listing names source)
list(TRANSFORM io REPLACE .+ ${root}/api/src/io/\\0.cc)
set(core dtype env error log meta shape)
list(TRANSFORM core REPLACE .+ ${root}/oneflow_core/src/\\0.cc)

add_library(readers STATIC ${formats} ${io} ${core})
target_include_directories(readers PUBLIC ${root}/api/src ${root}/api/include ${root}/functional/include
                                          ${root}/oneflow_core/include)
target_link_libraries(readers PUBLIC Archives::archives OpenMP::OpenMP_CXX fmt::fmt glog::glog
                                     nlohmann_json::nlohmann_json)

foreach(name pickle_fuzzer header_fuzzer)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE readers)
endforeach()
