find_package(CLI11 2 REQUIRED)

file(GLOB common_sources CONFIGURE_DEPENDS common/*.cc)
add_library(oneflow_tools_common STATIC ${common_sources})
target_include_directories(oneflow_tools_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(oneflow_tools_common PUBLIC oneflow CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
target_compile_options(oneflow_tools_common PUBLIC -O1)  # Halves their compile time; the work is in the library.

function(oneflow_tool target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${target} ${sources})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${folder})
  target_link_libraries(${target} PRIVATE oneflow_tools_common)
endfunction()

oneflow_tool(oneflow_command oneflow)
target_link_libraries(oneflow_command PRIVATE ZLIB::ZLIB)
oneflow_tool(resnet50_benchmark resnet50_benchmark)
