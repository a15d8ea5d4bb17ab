file(GLOB sources CONFIGURE_DEPENDS *.cpp attach/*.cpp causal/*.cpp coverage/*.cpp explain/*.cpp plugins/*.cpp trace/*.cpp wrap/*.cpp
    "${FULCRUM_CPU_DIR}/runtime/*.cpp" "${FULCRUM_CPU_DIR}/runtime/*.S")

# Always optimised, since some wrappers must end in tail calls, and never instrumented or fortified.
add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-O2;-fno-exceptions;-fno-rtti;-fno-threadsafe-statics;-fasynchronous-unwind-tables>"
    "$<$<COMPILE_LANGUAGE:CXX>:-fvisibility=hidden;-fvisibility-inlines-hidden;-fno-stack-protector;-fno-sanitize=all>"
    "$<$<COMPILE_LANGUAGE:CXX>:-ftls-model=initial-exec;-U_FORTIFY_SOURCE;-U_GLIBCXX_ASSERTIONS;${FULCRUM_RUNTIME_OPTIONS}>")
set_source_files_properties(memory_functions.cpp PROPERTIES COMPILE_OPTIONS -ffreestanding SKIP_PRECOMPILE_HEADERS ON)
add_library(fulcrum-runtime-core OBJECT ${sources} ${FULCRUM_SHARED_SOURCES})
set_target_properties(fulcrum-runtime-core PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ${FULCRUM_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
# A hand-over is compiled as one piece, since calls and returns are dear just after a system call.
set_source_files_properties(../wire/causal/account.cpp ../wire/causal/stopwatch.cpp causal/channels.cpp causal/delays.cpp
    causal/timed_calls.cpp clock.cpp process.cpp thread.cpp PROPERTIES UNITY_GROUP hand_overs)
# Reading these is a third of the work for the other files. ccache would not keep what was compiled this way.
if(FULCRUM_UNITY_BUILD AND NOT FULCRUM_CACHE)
    set(headers <algorithm> <array> <atomic> <optional> <span> <string_view>)
    list(TRANSFORM headers REPLACE "(.+)>" "$<$<COMPILE_LANGUAGE:CXX>:\\1$<ANGLE-R>>")
    target_precompile_headers(fulcrum-runtime-core PRIVATE ${headers})
endif()

# Linked as C, so that any use of the C++ library breaks the build.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
function(fulcrum_runtime name)
    add_library(${name} SHARED $<TARGET_OBJECTS:fulcrum-runtime-core> ${ARGN})
    set_target_properties(${name} PROPERTIES
        LINKER_LANGUAGE C
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${FULCRUM_RUNTIME_DIR}"
        LINK_DEPENDS "${FULCRUM_CPU_DIR}/runtime/exports.map")
    # When it is injected, the loader would bind its calls of its own wrappers to libc.
    target_link_options(${name} PRIVATE LINKER:-Bsymbolic-functions LINKER:--entry=fulcrum_mailbox
        LINKER:-z,defs LINKER:-z,now LINKER:-z,initfirst LINKER:-z,nodelete LINKER:--as-needed
        "LINKER:--version-script=${FULCRUM_CPU_DIR}/runtime/exports.map")
    install(TARGETS ${name} LIBRARY DESTINATION "${FULCRUM_RUNTIME_DIR}")
endfunction()

fulcrum_runtime(fulcrum-runtime)
# A wrapper takes the place of any library's own symbol of its name, so a run has only those that it needs.
fulcrum_runtime(fulcrum-runtime-wide wrap_on_request/allocator.cpp wrap_on_request/files.cpp)
add_library(fulcrum-wait-wrappers OBJECT wrap_on_request/external_waits.cpp wrap_on_request/processor_clocks.cpp
    wrap_on_request/streams.cpp)
add_library(fulcrum-heap-wrappers OBJECT wrap_on_request/heap_samples.cpp)
set_target_properties(fulcrum-wait-wrappers fulcrum-heap-wrappers PROPERTIES POSITION_INDEPENDENT_CODE ON)
fulcrum_runtime(fulcrum-runtime-causal $<TARGET_OBJECTS:fulcrum-wait-wrappers>)
fulcrum_runtime(fulcrum-runtime-heap $<TARGET_OBJECTS:fulcrum-heap-wrappers>)
fulcrum_runtime(fulcrum-runtime-causal-heap $<TARGET_OBJECTS:fulcrum-wait-wrappers> $<TARGET_OBJECTS:fulcrum-heap-wrappers>)
