# A user's project: the examples, the tutorial and the frozen programs, built against the installed package alone.
cmake_minimum_required(VERSION 3.22)
project(oneflow_examples LANGUAGES CXX)

find_package(oneflow 0.1 REQUIRED)

function(add_program name source)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -Wall -Wextra -Werror)
  target_link_libraries(${name} PRIVATE oneflow::oneflow)
endfunction()

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
file(GLOB sources ${root}/docs/examples/*.cc ${root}/tests/frozen/*/*.cc)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_program(${name} ${source})
endforeach()

# A page's C++ blocks, joined in order, are one program.
foreach(page README.md docs/tutorial.md)
  file(READ ${root}/${page} rest)
  set(code "")
  while(rest MATCHES "```cpp\n([^`]*)```(.*)")
    string(APPEND code "${CMAKE_MATCH_1}")
    set(rest "${CMAKE_MATCH_2}")
  endwhile()
  get_filename_component(name ${page} NAME_WE)
  file(WRITE ${PROJECT_BINARY_DIR}/${name}.cc "${code}")
  add_program(${name} ${PROJECT_BINARY_DIR}/${name}.cc)
endforeach()
