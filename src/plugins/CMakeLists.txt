# A plugin does not link the library that it is for, and brings its own hidden copy of what it needs of the C++ library.
add_compile_options(-O2 -fno-exceptions -fno-rtti -fno-sanitize=all -fvisibility=hidden -fvisibility-inlines-hidden)
add_custom_target(fulcrum-plugins)

function(fulcrum_plugin name)
    add_library(fulcrum-${name} MODULE ${ARGN})
    fulcrum_unite(fulcrum-${name})
    set_target_properties(fulcrum-${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${FULCRUM_RUNTIME_DIR}"
        LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
    target_link_options(fulcrum-${name} PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,defs LINKER:-z,now
        LINKER:-z,nodelete LINKER:--gc-sections "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
    add_dependencies(fulcrum-plugins fulcrum-${name})
    install(TARGETS fulcrum-${name} LIBRARY DESTINATION "${FULCRUM_RUNTIME_DIR}")
endfunction()

function(fulcrum_lacks_plugin name cause)
    message(NOTICE "The ${name} plugin will not be built, since ${cause}. `fulcrum doctor` names the package.")
endfunction()

# These take longest to compile. If they came last, the other processors would stand idle.
file(GLOB mpi_sources CONFIGURE_DEPENDS mpi/*.cpp)

function(fulcrum_mpi_plugin name package)
    pkg_check_modules(${package} QUIET ${package})
    if(${package}_FOUND)
        fulcrum_plugin(${name} ${mpi_sources})
        target_include_directories(fulcrum-${name} SYSTEM PRIVATE ${${package}_INCLUDE_DIRS})
        target_link_libraries(fulcrum-${name} PRIVATE tsl::robin_map)
        target_compile_definitions(fulcrum-${name} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX ${ARGN})
    else()
        fulcrum_lacks_plugin(${name} "pkg-config does not know ${package}")
    endif()
endfunction()

fulcrum_mpi_plugin(openmpi ompi-c)
fulcrum_mpi_plugin(mpich mpich)
fulcrum_mpi_plugin(mpi-abi ompi-c FULCRUM_STANDARD_ABI)

fulcrum_plugin(gomp openmp/gomp.cpp openmp/teams.cpp)
fulcrum_plugin(kokkos kokkos/kokkos.cpp)
fulcrum_plugin(user-api user_api/user_api.cpp)
fulcrum_plugin(python python/python.cpp python/steps.cpp python/greenlets.cpp ../unwind/python.cpp)

file(GLOB llvm_headers /usr/lib/llvm-*/lib/clang/*/include /usr/lib*/clang/*/include)
find_path(FULCRUM_OMPT_HEADERS omp-tools.h PATHS ${llvm_headers} NO_CMAKE_FIND_ROOT_PATH)
if(FULCRUM_OMPT_HEADERS)
    fulcrum_plugin(ompt openmp/ompt.cpp openmp/teams.cpp)
    # After the compiler's own, since the folder has Clang's stddef.h too.
    target_compile_options(fulcrum-ompt PRIVATE -idirafter${FULCRUM_OMPT_HEADERS})
else()
    fulcrum_lacks_plugin(ompt "omp-tools.h is missing")
endif()

fulcrum_plugin(nvtx devices/nvtx/nvtx.cpp devices/ranges.cpp)
fulcrum_plugin(roctx devices/roctx/roctx.cpp devices/ranges.cpp)
fulcrum_plugin(nccl devices/nccl/nccl.cpp devices/activity.cpp devices/delays.cpp)

function(fulcrum_device_plugin name header)
    find_path(FULCRUM_${name}_HEADERS ${header} PATHS ${ARGN} PATH_SUFFIXES include)
    if(FULCRUM_${name}_HEADERS)
        file(GLOB sources CONFIGURE_DEPENDS devices/${name}/*.cpp)
        fulcrum_plugin(${name} ${sources} devices/activity.cpp devices/delays.cpp)
        target_include_directories(fulcrum-${name} SYSTEM PRIVATE ${FULCRUM_${name}_HEADERS})
    else()
        fulcrum_lacks_plugin(${name} "${header} is missing")
    endif()
endfunction()

fulcrum_device_plugin(opencl CL/cl.h)
fulcrum_device_plugin(hip hip/hip_runtime_api.h $ENV{ROCM_PATH} /opt/rocm)
# HSA's headers come with HIP's.
if(TARGET fulcrum-hip)
    file(GLOB hsa_sources CONFIGURE_DEPENDS devices/hsa/*.cpp)
    target_sources(fulcrum-hip PRIVATE ${hsa_sources})
    # They know the order of bytes only of x86.
    target_compile_definitions(fulcrum-hip PRIVATE LITTLEENDIAN_CPU)
endif()
find_path(FULCRUM_CUDA_TOOLKIT include/cuda.h PATHS $ENV{CUDA_HOME} /usr/local/cuda /usr)
fulcrum_device_plugin(cuda cupti.h ${FULCRUM_CUDA_TOOLKIT} ${FULCRUM_CUDA_TOOLKIT}/extras/CUPTI)
if(TARGET fulcrum-cuda)
    target_include_directories(fulcrum-cuda SYSTEM PRIVATE ${FULCRUM_CUDA_TOOLKIT}/include)
endif()
