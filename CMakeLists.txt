cmake_minimum_required(VERSION 3.22)
project(fulcrum VERSION 0.1.0 LANGUAGES C CXX ASM)

option(FULCRUM_BUILD_TESTS "Build the tests and the benchmark, which need GoogleTest" OFF)
option(FULCRUM_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)
option(FULCRUM_UNITY_BUILD "Compile the sources of a library as one unit, which is faster" ON)
set(FULCRUM_SYSROOT "" CACHE PATH "An older glibc to link against, for the tarball")
set(FULCRUM_CACHE "" CACHE PATH "A folder for ccache, so that a second build tree costs only its linking")

if(FULCRUM_CACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_DIR=${FULCRUM_CACHE}" "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" ccache)
endif()

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)

# Relative to the folder above bin/, in the build tree and once installed alike.
set(FULCRUM_RUNTIME_DIR lib/fulcrum)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${FULCRUM_WARNINGS_AS_ERRORS}>:-Werror>)
# All that is particular to a processor is in its folder, and is included as "cpu/...".
set(FULCRUM_CPU_DIR "${PROJECT_SOURCE_DIR}/src/arch/${CMAKE_SYSTEM_PROCESSOR}/cpu")
if(NOT EXISTS "${FULCRUM_CPU_DIR}")
    message(FATAL_ERROR "fulcrum runs on x86-64 and AArch64, and this is ${CMAKE_SYSTEM_PROCESSOR}.")
endif()
include("${FULCRUM_CPU_DIR}.cmake")
include_directories(src src/arch/${CMAKE_SYSTEM_PROCESSOR})

function(fulcrum_unite target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${FULCRUM_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
    if(FULCRUM_UNITY_BUILD)
        # In units this large, GCC would spend a twelfth of its time collecting its own garbage.
        target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=655360>)
    endif()
endfunction()

if(FULCRUM_SYSROOT)
    include(packaging/portable.cmake)
endif()

add_subdirectory(web)
add_subdirectory(src)
add_subdirectory(examples)
install(FILES include/fulcrum.h DESTINATION include)
configure_file(python/fulcrum.py "${FULCRUM_RUNTIME_DIR}/python/fulcrum.py" COPYONLY)
install(FILES python/fulcrum.py DESTINATION "${FULCRUM_RUNTIME_DIR}/python")
add_subdirectory(packaging)
if(FULCRUM_SYSROOT)
    fulcrum_link_portably()
endif()

if(FULCRUM_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
