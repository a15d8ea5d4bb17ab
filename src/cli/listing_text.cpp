#include "cli/listing_text.h"

#include <fmt/core.h>

#include <algorithm>

namespace fulcrum::cli {

void write_listing(present::Page& page, const collect::Listing& listing) {
    for (const collect::ListedModule& module : listing.modules) {
        if (!module.reason.empty()) continue;
        const auto traced = std::ranges::count(module.functions, "", &collect::ListedFunction::reason);
        page.heading(fmt::format("{}: {} of {} functions traced", module.path, traced, module.functions.size()));
        for (const collect::ListedFunction& function : module.functions) {
            page.paragraph(
                fmt::format("  {:<7} {:>7} bytes  ", function.reason.empty() ? "traced" : "skipped", function.size),
                function.name + (function.reason.empty() ? "" : ": " + function.reason));
        }
    }
    if (!page.text().empty()) page.line();
    for (const collect::ListedModule& module : listing.modules) {
        if (!module.reason.empty()) page.paragraph("", fmt::format("{} is not traced: {}", module.path, module.reason));
    }
    for (const std::string& warning : listing.warnings) page.paragraph("warning: ", warning);
}

}  // namespace fulcrum::cli
