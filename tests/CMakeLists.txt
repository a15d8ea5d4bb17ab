find_package(GTest REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test-support STATIC ${sources})
fulcrum_unite_folders(test-support)
target_include_directories(test-support PUBLIC .)
target_link_libraries(test-support PUBLIC fulcrum-base PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(test-support PRIVATE
    FULCRUM_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FULCRUM_BUILD_DIR="${PROJECT_BINARY_DIR}" FULCRUM_CMAKE="${CMAKE_COMMAND}")
add_dependencies(test-support fulcrum log-digest)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_compile_options(-O0)

# A folder is one process, so that its tests share the programs that they compile.
foreach(folder unit sample trace causal coverage clusters devices reading programs_unchanged command_line)
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
    add_executable(${folder}_tests ${sources})
    fulcrum_unite_folders(${folder}_tests)
    target_link_libraries(${folder}_tests PRIVATE test-support GTest::gtest_main)
    add_test(NAME ${folder} COMMAND ${folder}_tests)
    set_tests_properties(${folder} PROPERTIES RUN_SERIAL TRUE TIMEOUT 600)
endforeach()
target_link_libraries(unit_tests PRIVATE fulcrum-collect fulcrum-analysis)
target_compile_definitions(devices_tests PRIVATE FULCRUM_CUDA_HEADERS="${FULCRUM_CUDA_TOOLKIT}/include")

foreach(name page readers)
    add_test(NAME web_${name} COMMAND node "${PROJECT_SOURCE_DIR}/web/test/${name}.test.js")
    set_tests_properties(web_${name} PROPERTIES RUN_SERIAL TRUE TIMEOUT 600 ENVIRONMENT "FULCRUM=$<TARGET_FILE:fulcrum>")
endforeach()

file(GLOB sources CONFIGURE_DEPENDS benchmark/*.cpp)
add_executable(benchmark ${sources})
fulcrum_unite_folders(benchmark)
target_link_libraries(benchmark PRIVATE test-support fulcrum-recording)

# The tests compile these themselves, in many ways. This target only gives clang-tidy their flags.
file(GLOB programs CONFIGURE_DEPENDS programs/*.cpp)
add_library(test-programs OBJECT EXCLUDE_FROM_ALL ${programs})
target_include_directories(test-programs PRIVATE ../include)
target_include_directories(test-programs SYSTEM PRIVATE ${ompi-c_INCLUDE_DIRS} /usr/include/trilinos
    $<$<TARGET_EXISTS:fulcrum-cuda>:${FULCRUM_CUDA_TOOLKIT}/include>)
target_compile_definitions(test-programs PRIVATE OMPI_SKIP_MPICXX)
set_source_files_properties(programs/teams.cpp PROPERTIES COMPILE_OPTIONS -fopenmp)
