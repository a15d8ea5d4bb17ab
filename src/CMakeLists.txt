# Compiled twice: for the runtime, with its restrictions, and for the collector.
set(FULCRUM_SHARED_SOURCES
    unwind/eh_frame.cpp unwind/expression.cpp unwind/hotspot.cpp unwind/python.cpp unwind/python_layout.cpp
    unwind/walker.cpp wire/causal/account.cpp wire/causal/stopwatch.cpp wire/environment.cpp wire/executable.cpp)
list(TRANSFORM FULCRUM_SHARED_SOURCES PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
list(APPEND FULCRUM_SHARED_SOURCES "${FULCRUM_CPU_DIR}/unwind/guesses.cpp")

add_subdirectory(runtime)

find_package(PkgConfig REQUIRED)

pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(COMPRESSION REQUIRED IMPORTED_TARGET libzstd zlib)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_path(PROTOZERO protozero/pbf_writer.hpp REQUIRED)
find_library(IBERTY iberty REQUIRED)
find_library(DISASSEMBLER ${FULCRUM_DISASSEMBLER} REQUIRED)
find_library(PFM pfm REQUIRED)
find_library(DIGESTS md REQUIRED)
find_path(TOML toml++/toml.h REQUIRED)
find_package(tsl-robin-map REQUIRED)

add_subdirectory(plugins)
add_subdirectory(compat/api)

# One library per folder, so that the linker enforces which may use which.
function(fulcrum_library folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp" "${FULCRUM_CPU_DIR}/${folder}/*.cpp"
        "${FULCRUM_CPU_DIR}/${folder}/*.S")
    list(FILTER sources EXCLUDE REGEX "/compat/api/")
    add_library(fulcrum-${folder} STATIC ${sources})
    target_link_libraries(fulcrum-${folder} PUBLIC ${ARGN})
    fulcrum_unite(fulcrum-${folder})
endfunction()

# Those that are more than headers, in one place so that the tarball can link them in another way.
add_library(fulcrum-outside INTERFACE)
target_link_libraries(fulcrum-outside INTERFACE fmt::fmt Threads::Threads PkgConfig::ELFUTILS PkgConfig::COMPRESSION
    PkgConfig::PCRE2 pugixml::pugixml SQLite::SQLite3 ${IBERTY} ${DISASSEMBLER} ${PFM} ${DIGESTS} resolv ${CMAKE_DL_LIBS})
# The same either way, so that a compiler cache serves both.
target_compile_definitions(fulcrum-outside INTERFACE FMT_SHARED)

add_library(fulcrum-shared STATIC ${FULCRUM_SHARED_SOURCES})
fulcrum_unite(fulcrum-shared)
fulcrum_library(base fulcrum-outside)
target_compile_definitions(fulcrum-base PRIVATE PCRE2_CODE_UNIT_WIDTH=8)
fulcrum_library(recording fulcrum-base tsl::robin_map)
fulcrum_library(binary fulcrum-base fulcrum-shared)
# The names of the system calls, from the kernel's headers.
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include sys/syscall.h -x c /dev/null OUTPUT_VARIABLE macros
    COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" system_calls "${macros}")
list(SORT system_calls)
list(TRANSFORM system_calls REPLACE "#define __NR_(.+)" "#ifdef __NR_\\1\nFULCRUM_SYSTEM_CALL(\\1)\n#endif\n")
list(JOIN system_calls "" system_calls)
file(CONFIGURE OUTPUT generated/system_calls.inc CONTENT "${system_calls}" @ONLY)
target_include_directories(fulcrum-binary PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
fulcrum_library(estimate fulcrum-recording)
fulcrum_library(collect fulcrum-binary fulcrum-estimate tsl::robin_map)
target_compile_definitions(fulcrum-collect PUBLIC
    FULCRUM_VERSION="${PROJECT_VERSION}" FULCRUM_RUNTIME_DIR="${FULCRUM_RUNTIME_DIR}")
fulcrum_library(analysis fulcrum-estimate tsl::robin_map nlohmann_json::nlohmann_json)
fulcrum_library(present fulcrum-analysis fulcrum-page)
target_include_directories(fulcrum-present SYSTEM PRIVATE ${PROTOZERO})
# Most of it lays out a few rows, and its exports spend their time in the analysis and in compression.
target_compile_options(fulcrum-present PRIVATE $<$<CONFIG:Release>:-O1>)
fulcrum_library(settings fulcrum-base)
target_include_directories(fulcrum-settings SYSTEM PRIVATE ${TOML})
fulcrum_library(compat fulcrum-collect fulcrum-present)

# Apart from the program, so that it is compiled without waiting for the runtime and the plugins.
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cli/*.cpp)
add_library(fulcrum-cli OBJECT ${command_sources})
fulcrum_unite(fulcrum-cli)
target_link_libraries(fulcrum-cli PUBLIC fulcrum-compat fulcrum-settings CLI11::CLI11)
add_executable(fulcrum)
target_link_libraries(fulcrum PRIVATE fulcrum-cli)
add_dependencies(fulcrum fulcrum-runtime fulcrum-runtime-wide fulcrum-runtime-causal fulcrum-runtime-heap
    fulcrum-runtime-causal-heap fulcrum-plugins)
# They only read options and write small files, and fully optimised they would be a sixth of the build.
foreach(target fulcrum-cli fulcrum-compat fulcrum-settings)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
endforeach()
install(TARGETS fulcrum RUNTIME DESTINATION bin)
