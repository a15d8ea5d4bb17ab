# The page is bundled into the program. That takes esbuild and d3 from the system's packages, and no Node.js.
find_program(ESBUILD esbuild REQUIRED)
find_path(FULCRUM_NODE_MODULES d3-scale/package.json PATHS /usr/share/nodejs "${CMAKE_CURRENT_SOURCE_DIR}/node_modules"
    NO_CMAKE_FIND_ROOT_PATH REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
set(bundles "${CMAKE_CURRENT_BINARY_DIR}/main.js" "${CMAKE_CURRENT_BINARY_DIR}/main.css")
foreach(library axis scale selection shape)
    list(APPEND aliases "--alias:d3-${library}=${FULCRUM_NODE_MODULES}/d3-${library}/src/index.js")
endforeach()
add_custom_command(OUTPUT ${bundles} DEPENDS ${sources} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env "NODE_PATH=${FULCRUM_NODE_MODULES}"
        ${ESBUILD} "${CMAKE_CURRENT_SOURCE_DIR}/src/main.ts" --bundle --minify --target=es2021 --log-level=warning
        ${aliases} "--outdir=${CMAKE_CURRENT_BINARY_DIR}")

configure_file(assets.S.in assets.S)
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/assets.S" PROPERTIES OBJECT_DEPENDS "${bundles}")
add_library(fulcrum-page STATIC "${CMAKE_CURRENT_BINARY_DIR}/assets.S" ${bundles})
