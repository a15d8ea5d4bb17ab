#include "base/short_name.h"

namespace fulcrum {

std::string short_name(const std::string& name) {
    constexpr size_t short_enough = 48;
    if (name.size() <= short_enough) return name;
    std::string kept;
    int depth = 0;
    for (size_t i = 0; i < name.size(); ++i) {
        // Rust writes <Type as Trait>::method, and C++ has operator< and its kin.
        const bool follows_name =
            !kept.empty() && kept.back() != ':' && kept.back() != '<' && !kept.ends_with("operator");
        if (name[i] == '<' && (depth != 0 || follows_name)) {
            if (depth++ == 0) kept += "<..>";
        } else if (depth == 0) {
            kept += name[i];
        } else if (name[i] == '>' && name[i - 1] != '-') {
            --depth;
        }
    }
    return depth == 0 ? kept : name;
}

std::vector<std::string_view> twins_in(std::string_view name) {
    std::vector<std::string_view> names;
    for (size_t at = 0; (at = name.find(between_twins)) != std::string_view::npos;
         name.remove_prefix(at + between_twins.size()))
        names.push_back(name.substr(0, at));
    names.push_back(name);
    return names;
}

}  // namespace fulcrum
