# What a program needs at run time is always installed, out of everyone's way. The names that would shadow the
# originals are only in the component `compat`, as links and small files.
set(private "${PROJECT_BINARY_DIR}/${FULCRUM_RUNTIME_DIR}/compat")
set(public "${CMAKE_CURRENT_BINARY_DIR}/public")

function(fulcrum_link target link)
    cmake_path(GET link PARENT_PATH folder)
    file(MAKE_DIRECTORY "${folder}")
    file(CREATE_LINK "${target}" "${link}" SYMBOLIC)
endfunction()

# The first of the versions is that of the library's own name.
function(fulcrum_stand_in COMMAND P PACKAGE version)
    string(TOUPPER ${P} UP)
    set(library lib${COMMAND}-user.so.${version})
    add_library(${COMMAND}-user SHARED user.cpp)
    set_target_properties(${COMMAND}-user PROPERTIES SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY "${private}")
    target_compile_definitions(${COMMAND}-user PRIVATE FULCRUM_PREFIX=${P})
    target_compile_options(${COMMAND}-user PRIVATE -O2 -fno-exceptions -fno-sanitize=all -fvisibility=hidden)
    target_link_options(${COMMAND}-user PRIVATE LINKER:--as-needed)
    add_dependencies(fulcrum-plugins ${COMMAND}-user)
    foreach(name IN LISTS ARGN)
        fulcrum_link(${library} "${private}/lib${COMMAND}-${name}")
    endforeach()
    foreach(name user.so user.so.${version} ${ARGN})
        fulcrum_link(fulcrum/compat/${library} "${public}/lib/lib${COMMAND}-${name}")
    endforeach()

    foreach(ending "" -run -sample -instrument -attach -causal -avail -python)
        fulcrum_link(fulcrum "${public}/bin/${COMMAND}${ending}")
    endforeach()
    foreach(header categories types user causal causal_api)
        configure_file(templates/${header}.h.in "${public}/include/${PACKAGE}/${header}.h" @ONLY)
    endforeach()
    foreach(name config config-version)
        configure_file(templates/${name}.cmake.in "${public}/lib/cmake/${PACKAGE}/${PACKAGE}-${name}.cmake" @ONLY)
    endforeach()
    configure_file(templates/setup-env.sh.in "${public}/share/${PACKAGE}/setup-env.sh" COPYONLY)

    file(GLOB modules CONFIGURE_DEPENDS rocprofsys/*.py)
    foreach(module IN LISTS modules)
        cmake_path(GET module FILENAME name)
        configure_file(${module} "${private}/python/${P}/${name}" COPYONLY)
    endforeach()
    foreach(folder python/site-packages python3/dist-packages)
        fulcrum_link(../../fulcrum/compat/python/${P} "${public}/lib/${folder}/${P}")
    endforeach()
endfunction()

fulcrum_stand_in(rocprof-sys rocprofsys rocprofiler-systems 1 user.so.0.1 user.so.1.0 causal-api.so causal-api.so.1)
fulcrum_stand_in(omnitrace omnitrace omnitrace 1.12
    user.so.1 user.so.1.7 user.so.1.8 user.so.1.9 user.so.1.10 user.so.1.11 user.so.1.13)

fulcrum_link(fulcrum "${public}/bin/coz")
configure_file(templates/coz.h.in "${public}/include/coz.h" COPYONLY)
set(TARGET coz::coz)
configure_file("${PROJECT_SOURCE_DIR}/packaging/header-config.cmake.in"
    "${public}/lib/cmake/coz-profiler/coz-profiler-config.cmake" @ONLY)

install(DIRECTORY "${private}" DESTINATION "${FULCRUM_RUNTIME_DIR}" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY "${public}/" DESTINATION . COMPONENT compat EXCLUDE_FROM_ALL)
