#include "analysis/stream/own_code.h"

#include "base/source_paths.h"

namespace fulcrum::analysis {

void OwnCode::add_modules(const Catalog& catalog) {
    for (const auto& [id, module] : catalog.modules.all()) {
        const std::string name = file_name(module.path);
        // A program counts as the user's wherever it lies, unless it is an interpreter.
        const bool is_program = name.find(".so") == std::string::npos && !name.starts_with("[");
        is_users_module_[name] = is_program ? !name.starts_with("python") && name != "java" && name != "node"
                                            : owner_of_library(module.path) == Owner::user;
    }
}

bool OwnCode::has(const Symbols::Function& function) const {
    const std::string& file = symbols_.files[function.file].path;
    if (function.module == "[jit]" || function.module == "[python]") return !is_system_script(file);
    const auto module = is_users_module_.find(function.module);
    if (module == is_users_module_.end() || !module->second || function.name == "_start") return false;
    // Go may be installed anywhere.
    if (file.ends_with(".go") || file.ends_with(".s"))
        return !is_system_source(file) && !function.name.starts_with("runtime.") &&
               !function.name.starts_with("internal/");
    return file.empty() ? !is_library_name(function.name) : !is_system_source(file);
}

}  // namespace fulcrum::analysis
