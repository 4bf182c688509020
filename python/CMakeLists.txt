find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
Python_add_library(_native MODULE native/interrupt.c native/module.c native/pipeline.c
  native/processor.c native/rows.c native/stream.c)
target_compile_definitions(_native PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(_native PRIVATE engine)
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_native PROPERTIES SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY hitherto)
install(TARGETS _native hitherto DESTINATION hitherto COMPONENT python EXCLUDE_FROM_ALL)

# The build tree's python/ folder is importable as it stands.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} hitherto/*.py)
foreach(module ${modules})
  configure_file(${module} ${module} COPYONLY)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/hitherto ${CMAKE_CURRENT_BINARY_DIR}/hitherto/hitherto SYMBOLIC)
