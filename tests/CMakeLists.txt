find_package(GTest REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_compile_options(-O0)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test-support STATIC ${sources})
fulcrum_unite(test-support)
target_include_directories(test-support PUBLIC .)
target_link_libraries(test-support PUBLIC fulcrum-base PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(test-support PRIVATE
    FULCRUM_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FULCRUM_BUILD_DIR="${PROJECT_BINARY_DIR}" FULCRUM_CMAKE="${CMAKE_COMMAND}"
    FULCRUM_CACHE="${FULCRUM_CACHE}" FULCRUM_CUDA_HEADERS="${FULCRUM_CUDA_TOOLKIT}/include")

add_library(test-main STATIC support/main/main.cpp)
target_link_libraries(test-main PUBLIC test-support GTest::gtest)

# A folder is one program and one test of CTest's. `seconds` is about how long it takes, so that long ones start first.
function(fulcrum_suite folder seconds)
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp" "${folder}/${CMAKE_SYSTEM_PROCESSOR}/*.cpp")
    add_executable(${folder}_tests ${sources})
    fulcrum_unite(${folder}_tests)
    target_link_libraries(${folder}_tests PRIVATE test-main ${ARGN})
    add_dependencies(${folder}_tests fulcrum-manuals log-digest)
    add_test(NAME ${folder} COMMAND ${folder}_tests)
    set_tests_properties(${folder} PROPERTIES TIMEOUT 900 COST ${seconds})
endfunction()

fulcrum_suite(unit 10 fulcrum-collect fulcrum-analysis)
fulcrum_suite(simulator 10 fulcrum-collect)
fulcrum_suite(made_up 1 fulcrum-collect fulcrum-present)
fulcrum_suite(sample 75)
fulcrum_suite(attach 25)
fulcrum_suite(trace 65)
fulcrum_suite(causal 160)
fulcrum_suite(explain 30)
fulcrum_suite(findings 45)
fulcrum_suite(coverage 25)
fulcrum_suite(clusters 100)
fulcrum_suite(devices 20)
fulcrum_suite(reading 8)
fulcrum_suite(programs_unchanged 90)
fulcrum_suite(stress 15)
fulcrum_suite(command_line 8)
fulcrum_suite(compat 20)
fulcrum_suite(shipping 45)
target_compile_options(simulator_tests PRIVATE -O2)
target_compile_definitions(shipping_tests PRIVATE FULCRUM_GENERATOR="${CMAKE_GENERATOR}")
# The programs of causal and findings keep to the first two processors. Stress's threads would starve any other.
set_tests_properties(causal findings stress PROPERTIES RUN_SERIAL TRUE)

# What `scripts/aarch64 test` picks from. One program costs less to build than all of those that these files are in.
if(CMAKE_CROSSCOMPILING)
    file(GLOB sources CONFIGURE_DEPENDS "*/${CMAKE_SYSTEM_PROCESSOR}/*.cpp")
    add_executable(emulated_tests ${sources} emulator/every_mode_test.cpp unit/binary_test.cpp unit/sampled_code_test.cpp
        unit/stepped_stacks_test.cpp trace/patching_test.cpp coverage/verdicts_test.cpp)
    fulcrum_unite(emulated_tests)
    target_link_libraries(emulated_tests PRIVATE test-main fulcrum-collect)
    add_dependencies(emulated_tests fulcrum)
else()
    # For `scripts/aarch64 mixed`.
    add_executable(mixed_tests EXCLUDE_FROM_ALL mixed/job_test.cpp)
    target_link_libraries(mixed_tests PRIVATE test-main)
    add_dependencies(mixed_tests fulcrum)
endif()

file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzz-targets STATIC ${sources})
fulcrum_unite(fuzz-targets)
target_link_libraries(fuzz-targets PUBLIC test-support fulcrum-compat fulcrum-settings)
add_executable(fuzz_tests fuzz/seeded/mutations_test.cpp)
target_link_libraries(fuzz_tests PRIVATE fuzz-targets test-main)
add_test(NAME fuzz COMMAND fuzz_tests)
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/guided/main.cpp)
target_link_libraries(fuzzer PRIVATE fuzz-targets -fsanitize=fuzzer)

add_executable(races_tests races/orderings_test.cpp races/shared_memory_test.cpp races/tables_test.cpp
    ../src/collect/trace/call_stacks.cpp ../src/collect/trace/slot_reader.cpp ../src/plugins/mpi/requests.cpp
    ../src/recording/writer.cpp ../src/wire/causal/account.cpp)
target_include_directories(races_tests SYSTEM PRIVATE ${mpich_INCLUDE_DIRS})
target_compile_definitions(races_tests PRIVATE MPICH_SKIP_MPICXX)
target_compile_options(races_tests PRIVATE -g1 -fsanitize=thread)
# The instrumented sources come before the libraries' copies.
target_link_libraries(races_tests PRIVATE fulcrum-collect test-main -fsanitize=thread -Wl,-z,muldefs)
# The sanitizer cannot cope with the wide address randomisation of newer kernels.
add_test(NAME races COMMAND setarch -R $<TARGET_FILE:races_tests>)

foreach(name page readers)
    add_test(NAME web_${name} COMMAND node "${PROJECT_SOURCE_DIR}/web/test/${name}.test.js")
    set_tests_properties(web_${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "FULCRUM=$<TARGET_FILE:fulcrum>")
endforeach()
set_tests_properties(web_page PROPERTIES COST 120)

file(GLOB sources CONFIGURE_DEPENDS benchmark/*.cpp)
add_executable(benchmark ${sources})
fulcrum_unite(benchmark)
target_link_libraries(benchmark PRIVATE test-support fulcrum-recording)
add_dependencies(benchmark fulcrum)

# The tests compile these themselves, in many ways, as the tarball does its own. This target only gives clang-tidy their flags.
file(GLOB programs CONFIGURE_DEPENDS programs/*.cpp ../packaging/portable/*.cpp)
add_library(test-programs OBJECT EXCLUDE_FROM_ALL ${programs})
target_include_directories(test-programs PRIVATE ../include)
target_include_directories(test-programs SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/src/compat/api/public/include")
target_include_directories(test-programs SYSTEM PRIVATE ${ompi-c_INCLUDE_DIRS} /usr/include/trilinos
    $<$<TARGET_EXISTS:fulcrum-cuda>:${FULCRUM_CUDA_TOOLKIT}/include>)
target_compile_definitions(test-programs PRIVATE OMPI_SKIP_MPICXX)
set_source_files_properties(programs/ailments.cpp programs/handovers.cpp programs/teams.cpp PROPERTIES COMPILE_OPTIONS "-fopenmp;-idirafter${FULCRUM_OMPT_HEADERS}")
