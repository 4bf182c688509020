# Sets SNAPPY to the library to link.
# Debian's build calls memmove for each copy that it unpacks, which takes most of its time. In a copy of its
# position-independent archive, those calls go to codec_move_for_snappy instead.
find_library(SNAPPY_ARCHIVE libsnappy-shared.a)
if(NOT SNAPPY_ARCHIVE)
  find_library(SNAPPY snappy REQUIRED)
  return()
endif()
set(SNAPPY ${PROJECT_BINARY_DIR}/libsnappy-shared.a)
execute_process(
  COMMAND ${CMAKE_OBJCOPY} --preserve-dates --redefine-sym memmove=codec_move_for_snappy ${SNAPPY_ARCHIVE} ${SNAPPY}
  COMMAND_ERROR_IS_FATAL ANY)
add_link_options(LINKER:--exclude-libs,libsnappy-shared.a)
