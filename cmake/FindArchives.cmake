# Finds the libraries under the checkpoint formats, and defines Archives::archives for them all. libzip's own package
# file demands its command-line tools, and older libdeflates have none. libarchive is opened only when a tar is read.

find_package(ZLIB REQUIRED)
find_path(ZIP_INCLUDE_DIR zip.h)
find_library(ZIP_LIBRARY zip)
find_path(DEFLATE_INCLUDE_DIR libdeflate.h)
find_library(DEFLATE_LIBRARY deflate)
find_path(LIBARCHIVE_INCLUDE_DIR archive_entry.h)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Archives REQUIRED_VARS ZIP_LIBRARY ZIP_INCLUDE_DIR DEFLATE_LIBRARY DEFLATE_INCLUDE_DIR
                                                         LIBARCHIVE_INCLUDE_DIR)

if(Archives_FOUND AND NOT TARGET Archives::archives)
  add_library(Archives::archives INTERFACE IMPORTED)
  target_include_directories(Archives::archives INTERFACE ${ZIP_INCLUDE_DIR} ${DEFLATE_INCLUDE_DIR}
                                                          ${LIBARCHIVE_INCLUDE_DIR})
  target_link_libraries(Archives::archives INTERFACE ${ZIP_LIBRARY} ${DEFLATE_LIBRARY} ZLIB::ZLIB ${CMAKE_DL_LIBS})
endif()
