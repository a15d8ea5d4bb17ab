// The names under which a replaced tool goes.
#pragma once

#include <array>

namespace fulcrum::compat {

struct Product {
    const char* command;  // What its commands begin with.
    const char* prefix;   // Of its variables.
    const char* key;      // In its results, its folder and its Python package.
    const char* project;  // In its config files.
};

constexpr std::array<Product, 2> products = {{{"rocprof-sys", "ROCPROFSYS_", "rocprofsys", "rocprofiler-systems"},
                                              {"omnitrace", "OMNITRACE_", "omnitrace", "omnitrace"}}};

}  // namespace fulcrum::compat
