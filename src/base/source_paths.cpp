#include "base/source_paths.h"

#include <initializer_list>

namespace fulcrum {

bool is_system_source(std::string_view path) {
    for (const char* start :
         {"/usr/include/", "/usr/local/include/", "/usr/lib/", "/usr/lib64/", "/rustc/", "/usr/src/rustc-"}) {
        if (path.starts_with(start)) return true;
    }
    // Toolchains installed elsewhere have the same shape.
    for (const char* part : {"/include/c++/", "/lib/gcc/", "/lib/clang/", "/sysroot/usr/include/", "/lib/rustlib/",
                             "/sysdeps/", "/lib/python3", "/lib64/python3", "<frozen "}) {
        if (path.find(part) != std::string_view::npos) return true;
    }
    return path.ends_with("/fulcrum.h") || path.ends_with("/fulcrum.py") || path.ends_with("/coz.h") ||
           path.ends_with("<built-in>");
}

bool is_system_library(std::string_view path) {
    // A GPU's runtime is installed anywhere, as with Python's packages.
    const std::string_view name = path.substr(path.rfind('/') + 1);
    for (const char* vendors : {"libcupti.", "libcuda.", "libcudart.", "libamdhip64."}) {
        if (name.starts_with(vendors)) return true;
    }

    return path.starts_with("/lib/") || path.starts_with("/lib64/") || path.starts_with("/usr/lib/") ||
           path.starts_with("/usr/lib64/");
}

}  // namespace fulcrum
