cmake_minimum_required(VERSION 3.22)
project(oneflow VERSION 0.1.0 DESCRIPTION "A small eager tensor runtime" LANGUAGES CXX)

option(ONEFLOW_BUILD_TOOLS "Build the oneflow command and resnet50_benchmark" ${PROJECT_IS_TOP_LEVEL})
option(ONEFLOW_BUILD_TESTS "Build the tests and micro-benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(ONEFLOW_BUILD_CUDA "Build the CUDA back end if its libraries are found" ON)
option(ONEFLOW_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Debug or RelWithDebInfo" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

oneflow_layer(core oneflow_core PRIVATE glog::glog OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS} PUBLIC fmt::fmt Threads::Threads)
oneflow_layer(kernels kernels PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX PUBLIC oneflow_core)
oneflow_layer(boxing boxing PRIVATE gloo PUBLIC oneflow_kernels)
oneflow_layer(functional functional PUBLIC oneflow_boxing)
oneflow_layer(api api PRIVATE Archives::archives EXIF::exif JPEG::JPEG PNG::PNG nlohmann_json::nlohmann_json
                              OpenMP::OpenMP_CXX PUBLIC oneflow_functional)
oneflow_library(core kernels boxing functional api)

target_compile_definitions(oneflow_core PRIVATE ONEFLOW_VERSION="${PROJECT_VERSION}")
target_compile_options(oneflow_kernels PRIVATE ${ONEFLOW_KERNEL_OPTIONS})

add_custom_target(oneflow_backends)  # What liboneflow loads at run time.
if(ONEFLOW_BUILD_CUDA)
  include(cmake/cuda.cmake)
endif()
if(ONEFLOW_BUILD_TOOLS)
  add_subdirectory(tools)
endif()
if(ONEFLOW_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  include(cmake/codegen.cmake)
endif()
include(cmake/install.cmake)
