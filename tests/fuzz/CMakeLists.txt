add_library(fuzz_targets STATIC checkpoint.c delta.c formats.c sandbox.c sql.c)
target_link_libraries(fuzz_targets PUBLIC engine)
if(HITHERTO_SERVER)
  target_sources(fuzz_targets PRIVATE connect.c)
  target_compile_definitions(fuzz_targets PRIVATE FUZZ_CONNECT)
  target_link_libraries(fuzz_targets PRIVATE server messages)
endif()

add_executable(test_fuzz_findings replay.c)
target_link_libraries(test_fuzz_findings PRIVATE fuzz_targets)
add_test(NAME test_fuzz_findings COMMAND test_fuzz_findings WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# It needs clang, and an engine compiled with -fsanitize=fuzzer-no-link.
add_executable(fuzzer EXCLUDE_FROM_ALL main.c)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
