#include "base/source_paths.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <initializer_list>

namespace fulcrum {

bool is_system_script(std::string_view path) {
    for (const char* start : {"node:", "java/", "javax/", "jdk/", "sun/"}) {
        if (path.starts_with(start)) return true;
    }
    return path.find("/node_modules/") != std::string_view::npos || is_system_source(path);
}

bool is_system_source(std::string_view path) {
    for (const char* start : {"/usr/include/", "/usr/local/include/", "/usr/lib/", "/usr/lib64/", "/rustc/",
                              "/rust/deps/", "/usr/src/rustc-", "/usr/local/go/src/", "/usr/share/go-"}) {
        if (path.starts_with(start)) return true;
    }
    // Toolchains installed elsewhere have the same shape.
    for (const char* part :
         {"/include/c++/", "-linux-gnu/include/", "/lib/gcc/", "/lib/gcc-cross/", "/lib/clang/",
          "/sysroot/usr/include/", "/lib/rustlib/", "/sysdeps/", "/lib/python3", "/lib64/python3", "<frozen ",
          "/go/pkg/mod/", "-linux/include/crt/", "-linux/include/cuda", ".cudafe1.stub.c"}) {
        if (path.find(part) != std::string_view::npos) return true;
    }
    return path.ends_with("/fulcrum.h") || path.ends_with("/fulcrum.py") || path.ends_with("/coz.h") ||
           path.ends_with("<built-in>");
}

bool is_gpu_library(std::string_view path) {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    return std::ranges::any_of(
        std::array{"libcupti.", "libcuda.", "libcudart.", "libamdhip64.", "libhsa-runtime64.", "libomptarget."},
        [&](const char* start) { return name.starts_with(start); });
}

bool is_system_library(std::string_view path) {
    // A GPU's runtime is installed anywhere, as with Python's packages.
    return is_gpu_library(path) || path.starts_with("/lib/") || path.starts_with("/lib64/") ||
           path.starts_with("/usr/lib/") || path.starts_with("/usr/lib64/");
}

bool is_runtime_library(std::string_view path) {
    constexpr std::array stems = {
        "ld",          "libc",         "libm",        "libmvec",   "libpthread", "libdl",     "librt",      "libgcc",
        "libstdc++",   "libc++",       "libc++abi",   "libunwind", "libatomic",  "libasan",   "libtsan",    "libubsan",
        "libclang_rt", "libgfortran",  "libquadmath", "libifcore", "libimf",     "libsvml",   "libstd",     "libpython",
        "libgomp",     "libomp",       "libiomp",     "libtbb",    "libmpi",     "libmpich",  "libmpifort", "libopen",
        "libpmix",     "mca",          "libfulcrum",  "libcuda",   "libcudart",  "libcupti",  "libamdhip",  "libOpenCL",
        "librocprof",  "libomnitrace", "libjvm",      "libjava",   "libjli",     "libjimage", "libnio",     "libnode",
        "libhsa",      "libomptarget"};
    const std::string_view name = path.substr(path.rfind('/') + 1);
    return std::ranges::any_of(stems, [&](std::string_view stem) {
        if (!name.starts_with(stem)) return false;
        // A version or a variant may follow. Short stems begin too many other names.
        const std::string_view rest = name.substr(stem.size());
        if (stem == "libc" || stem == "libm") return rest.starts_with(".so") || rest.starts_with("-2.");
        return !rest.empty() && std::isalpha(static_cast<unsigned char>(rest.front())) == 0;
    });
}

bool is_c_library(std::string_view name) {
    return name.starts_with("libc.so") || name.starts_with("libc-2") || name.starts_with("libpthread");
}

bool is_mpi_library(std::string_view name) {
    return std::ranges::any_of(std::array{"libmpi", "libopen_mpi", "libopen-pal", "mca_"},
                               [&](const char* start) { return name.starts_with(start); });
}

bool is_openmp_library(std::string_view name) {
    return std::ranges::any_of(std::array{"libgomp.", "libgomp-", "libomp.", "libomp-", "libiomp"},
                               [&](const char* start) { return name.starts_with(start); });
}

static bool is_packaged_library(std::string_view path) {
    for (const char* part : {"/lib/python3", "/lib64/python3", "/site-packages/", "/dist-packages/", "/nix/store/",
                             "/opt/spack/", "/opt/rocm", "/opt/intel/", "/opt/nvidia/", "/usr/local/cuda"}) {
        if (path.find(part) != std::string_view::npos) return true;
    }
    std::error_code ignored;
    const size_t folder = path.find("/lib/");
    return is_system_library(path) ||
           (folder != std::string_view::npos &&
            std::filesystem::exists(std::string(path.substr(0, folder)) + "/conda-meta", ignored));
}

bool is_system_program(std::string_view path) {
    return std::ranges::any_of(std::array{"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/libexec/", "/snap/"},
                               [&](const char* folder) { return path.starts_with(folder); });
}

Owner owner_of_library(std::string_view path) {
    if (is_runtime_library(path) || path.starts_with("[")) return Owner::language;
    return is_packaged_library(path) ? Owner::package : Owner::user;
}

bool is_library_name(std::string_view name) {
    // Rust writes <Type as Trait>::method.
    if (name.starts_with("<")) name.remove_prefix(1);
    return std::ranges::any_of(
        std::array{"std::", "__gnu_cxx::", "core::", "alloc::", "hashbrown::", "libcudart_static_"},
        [&](const char* scope) { return name.starts_with(scope); });
}

Descriptor open_source(const std::string& path) {
    const bool is_stream = path.starts_with("/proc/") || (path.starts_with("/dev/") && !path.starts_with("/dev/shm/"));
    return is_stream ? Descriptor() : open_regular_file(path);
}

}  // namespace fulcrum
