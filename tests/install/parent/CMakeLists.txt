# A user's project that takes oneflow in with FetchContent, from the git URL or folder REPOSITORY.
cmake_minimum_required(VERSION 3.22)
project(parent VERSION 7 LANGUAGES CXX)
enable_testing()

set(watched CMAKE_BUILD_TYPE CMAKE_CXX_FLAGS CMAKE_CXX_STANDARD CMAKE_CXX_VISIBILITY_PRESET CMAKE_CUDA_ARCHITECTURES
            CMAKE_EXPORT_COMPILE_COMMANDS CMAKE_INSTALL_LIBDIR CMAKE_MODULE_PATH CMAKE_POSITION_INDEPENDENT_CODE
            CMAKE_RUNTIME_OUTPUT_DIRECTORY BUILD_SHARED_LIBS BUILD_TESTING CPACK_GENERATOR)
foreach(name IN LISTS watched)
  set(before_${name} "${${name}}")
endforeach()

include(FetchContent)
FetchContent_Declare(oneflow GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
FetchContent_MakeAvailable(oneflow)

foreach(name IN LISTS watched)
  if(NOT "${${name}}" STREQUAL "${before_${name}}")
    message(FATAL_ERROR "oneflow set the parent's ${name} to ${${name}}")
  endif()
endforeach()
foreach(property INTERFACE_COMPILE_OPTIONS INTERFACE_COMPILE_DEFINITIONS INTERFACE_LINK_OPTIONS)
  get_target_property(value oneflow::oneflow ${property})
  if(value)
    message(FATAL_ERROR "oneflow passes on ${property}: ${value}")
  endif()
endforeach()

add_executable(training ${oneflow_SOURCE_DIR}/docs/examples/02_training.cc)
target_link_libraries(training PRIVATE oneflow::oneflow)
