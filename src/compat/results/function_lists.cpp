#include <fmt/core.h>

#include "base/files.h"
#include "compat/results/results.h"
#include "present/formats/text_writer.h"

namespace fulcrum::compat {

// Overlapping functions are traced or refused like any others, so that list is empty.
bool is_listed_as(const collect::ListedFunction& function, const std::string& kind) {
    return kind == "available" || (kind != "overlapping" && function.reason.empty() == (kind != "excluded"));
}

void save_function_list(const collect::Listing& listing, const Product& product, const std::string& kind,
                        const Words& formats, const FileNames& names) {
    std::string text =
        fmt::format("{:>14} {:>14}  {}  {}  {}\n", "StartAddress", "AddressRange", "Module", "Function", "Reason");
    present::Json rows = present::Json::array();
    for (const collect::ListedModule& module : listing.modules) {
        for (const collect::ListedFunction& function : module.functions) {
            if (!is_listed_as(function, kind)) continue;
            text += present::printable(fmt::format("{:>#14x} {:>14}  {}  {}  {}", function.address, function.size,
                                                   file_name(module.path), function.name, function.reason)) +
                    "\n";
            rows.push_back({{"start_address", fmt::format("{:#x}", function.address)},
                            {"address_range", function.size},
                            {"module", file_name(module.path)},
                            {"function", function.name},
                            {"reason", function.reason}});
        }
    }
    const present::Json document = {{product.key, {{kind + "_module_functions", {{"module_functions", rows}}}}}};
    if (std::ranges::count(formats, "txt") != 0) save(names.path_of("instrumentation/" + kind + ".txt"), text);
    if (std::ranges::count(formats, "json") != 0)
        save(names.path_of("instrumentation/" + kind + ".json"), present::dump(document, 2) + "\n");
}

}  // namespace fulcrum::compat
