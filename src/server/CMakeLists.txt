# Only the shell links the server. Without its libraries, `hitherto serve` says that it is absent.
pkg_check_modules(SERVER IMPORTED_TARGET libmicrohttpd libnghttp2 libprotobuf-c openssl)
find_program(PROTOC_C protoc-c)
if(SERVER_FOUND AND PROTOC_C)
  set(can_serve ON)
endif()
option(HITHERTO_SERVER "Build the Spark Connect server" ${can_serve})

if(NOT HITHERTO_SERVER)
  add_library(server STATIC absent.c)
  target_link_libraries(server PRIVATE engine)
  return()
endif()

add_custom_command(
  OUTPUT plan.pb-c.c plan.pb-c.h service.pb-c.c service.pb-c.h
  COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/wire --c_out=. plan.proto service.proto
  DEPENDS wire/plan.proto wire/service.proto)
add_library(messages STATIC plan.pb-c.c service.pb-c.c)
target_include_directories(messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(messages PUBLIC PkgConfig::SERVER)

file(GLOB_RECURSE server_sources CONFIGURE_DEPENDS *.c)
list(FILTER server_sources EXCLUDE REGEX "/absent\\.c$")
add_library(server STATIC ${server_sources})
target_link_libraries(server PRIVATE engine messages)
