file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.S)
add_library(fulcrum-runtime SHARED ${sources} ${FULCRUM_SHARED_SOURCES})

# Always optimised, since some wrappers must end in tail calls, and never instrumented or fortified.
target_compile_options(fulcrum-runtime PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables
        -fvisibility=hidden -fvisibility-inlines-hidden -fno-stack-protector -fno-sanitize=all
        -ftls-model=initial-exec -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS>)
set_source_files_properties(memory_functions.cpp PROPERTIES COMPILE_OPTIONS -ffreestanding)

# Linked as C, so that any use of the C++ library breaks the build.
set_target_properties(fulcrum-runtime PROPERTIES
    LINKER_LANGUAGE C
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${FULCRUM_RUNTIME_DIR}"
    LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
target_link_options(fulcrum-runtime PRIVATE
    LINKER:-z,defs LINKER:-z,now LINKER:-z,initfirst LINKER:-z,nodelete LINKER:--as-needed
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

install(TARGETS fulcrum-runtime LIBRARY DESTINATION "${FULCRUM_RUNTIME_DIR}")
