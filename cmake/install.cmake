include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/oneflow)

set_target_properties(oneflow PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS oneflow EXPORT oneflow INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(folder IN LISTS ONEFLOW_PUBLIC_FOLDERS)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/${folder}/include/ TYPE INCLUDE PATTERN internal EXCLUDE)
endforeach()

# Public headers include no other library's, so the exported target is all that the package needs.
install(EXPORT oneflow NAMESPACE oneflow:: FILE oneflowConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/oneflowConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/oneflowConfigVersion.cmake DESTINATION ${package_dir})

# Its paths start from its own folder, so that the prefix can be moved.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/oneflow.pc.in oneflow.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/oneflow.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET oneflow_cuda)
  set_target_properties(oneflow_cuda PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS oneflow_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT cuda)
endif()

if(ONEFLOW_BUILD_TOOLS)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(oneflow_command resnet50_benchmark PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS oneflow_command resnet50_benchmark)
endif()
