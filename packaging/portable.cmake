# Links against the glibc in FULCRUM_SYSROOT, and statically against all else, for the tarball. Compiling is as usual.
add_link_options("--sysroot=${FULCRUM_SYSROOT}" "-B${FULCRUM_SYSROOT}/usr/lib64" "-L${FULCRUM_SYSROOT}/usr/lib64"
    "LINKER:-rpath-link,${FULCRUM_SYSROOT}/lib64" -static-libstdc++ -static-libgcc)
foreach(language C CXX)
    string(APPEND CMAKE_${language}_STANDARD_LIBRARIES " -Wl,--as-needed -ldl -lpthread")
endforeach()

add_library(fulcrum-old-libc OBJECT packaging/portable/old_libc.cpp)
set_target_properties(fulcrum-old-libc PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(fulcrum-fmt STATIC packaging/portable/fmt_parts.cpp)

# Called once all targets exist.
function(fulcrum_link_portably)
    foreach(name dw elf lzma bz2 zstd z pcre2-8 pugixml sqlite3 pfm md)
        find_library(FULCRUM_STATIC_${name} lib${name}.a REQUIRED)
        list(APPEND archives "${FULCRUM_STATIC_${name}}")
    endforeach()
    find_library(PORTABLE_DISASSEMBLER ${FULCRUM_PORTABLE_DISASSEMBLER} REQUIRED)
    set_property(TARGET fulcrum-outside PROPERTY INTERFACE_LINK_LIBRARIES
        fulcrum-fmt ${archives} ${IBERTY} ${PORTABLE_DISASSEMBLER} resolv)
    get_directory_property(plugins DIRECTORY src/plugins BUILDSYSTEM_TARGETS)
    list(REMOVE_ITEM plugins fulcrum-plugins)
    foreach(target fulcrum log-digest ${plugins})
        target_link_libraries(${target} PRIVATE fulcrum-old-libc)
    endforeach()

    # The disassembler comes along, if it is a shared library.
    set_target_properties(fulcrum PROPERTIES INSTALL_RPATH "$ORIGIN/../${FULCRUM_RUNTIME_DIR}")
    target_link_options(fulcrum PRIVATE LINKER:--disable-new-dtags LINKER:--exclude-libs,ALL)
    file(GLOB shared "${PORTABLE_DISASSEMBLER}.*")
    install(FILES ${shared} DESTINATION "${FULCRUM_RUNTIME_DIR}")
endfunction()
