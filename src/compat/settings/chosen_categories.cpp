#include "compat/settings/chosen_categories.h"

#include <set>

#include "base/failure.h"
#include "present/export/categories.h"

namespace fulcrum::compat {
namespace {

// By the names that the files have. Older releases of rocprof-sys had others.
Words categories_meant_by(const std::string& name) {
    static const std::map<std::string, Words> others = {
        {"ompt", {"rocm_ompt_api"}},
        {"rccl", {"rocm_rccl_api"}},
        {"rocm_hip", {"rocm_hip_api"}},
        {"rocm_hsa", {"rocm_hsa_api"}},
        {"rocm_roctx", {"rocm_marker_api"}},
        {"rocm_hip_stream", {"rocm_kernel_dispatch", "rocm_memory_copy"}},
        {"device_hip", {"rocm_kernel_dispatch", "rocm_memory_copy"}},
        {"sampling", {present::category_of_samples}}};
    if (others.contains(name)) return others.at(name);
    const bool is_known = std::ranges::count(present::category_names, name) != 0 ||
                          name == present::category_of_samples || name == present::category_of_metrics;
    return is_known ? Words{name} : Words();
}

}  // namespace

present::Selection chosen_categories(Settings& settings) {
    constexpr const char* separators = " ,;:\t\n";
    const Words enabled = settings.list("ENABLE_CATEGORIES", separators);
    const Words disabled = settings.list("DISABLE_CATEGORIES", separators);
    if (!enabled.empty() && !disabled.empty())
        throw Failure("{} and {} both choose the categories. Give one.", settings.origin_of("ENABLE_CATEGORIES"),
                      settings.origin_of("DISABLE_CATEGORIES"));
    const bool enables = !enabled.empty();
    std::set<std::string> named;
    for (const std::string& name : enables ? enabled : disabled) {
        const Words meant = categories_meant_by(name);
        named.insert(meant.begin(), meant.end());
        if (meant.empty()) settings.offer("the category " + name, {}, "the category " + name);
    }
    if (named.empty()) return {};

    const auto is_wanted = [&](const char* name) { return named.contains(name) == enables; };
    present::Selection selection = {.has_samples = is_wanted(present::category_of_samples),
                                    .has_metrics = is_wanted(present::category_of_metrics)};
    for (size_t i = 0; i < present::category_names.size(); ++i)
        selection.left_out[i] = !is_wanted(present::category_names[i]);
    return selection;
}

}  // namespace fulcrum::compat
