# Finds DLPack's one header, and defines DLPack::dlpack. Not every packager ships its CMake files.

find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(DLPack REQUIRED_VARS DLPACK_INCLUDE_DIR)

if(DLPack_FOUND AND NOT TARGET DLPack::dlpack)
  add_library(DLPack::dlpack INTERFACE IMPORTED)
  target_include_directories(DLPack::dlpack INTERFACE ${DLPACK_INCLUDE_DIR})
endif()
