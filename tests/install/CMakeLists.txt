# A user's project: the examples, built against the installed package alone.
cmake_minimum_required(VERSION 3.22)
project(oneflow_examples LANGUAGES CXX)

find_package(oneflow 0.1 REQUIRED)

file(GLOB examples ${CMAKE_CURRENT_SOURCE_DIR}/../../docs/examples/*.cc)
foreach(example IN LISTS examples)
  get_filename_component(name ${example} NAME_WE)
  add_executable(${name} ${example})
  target_compile_options(${name} PRIVATE -Wall -Wextra -Werror)
  target_link_libraries(${name} PRIVATE oneflow::oneflow)
endforeach()
