# Finds libexif, which ships no CMake package, and defines EXIF::exif.

find_path(EXIF_INCLUDE_DIR libexif/exif-data.h)
find_library(EXIF_LIBRARY exif)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(EXIF REQUIRED_VARS EXIF_LIBRARY EXIF_INCLUDE_DIR)

if(EXIF_FOUND AND NOT TARGET EXIF::exif)
  add_library(EXIF::exif UNKNOWN IMPORTED)
  set_target_properties(EXIF::exif PROPERTIES IMPORTED_LOCATION ${EXIF_LIBRARY}
                                              INTERFACE_INCLUDE_DIRECTORIES ${EXIF_INCLUDE_DIR})
endif()
