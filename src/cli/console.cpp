#include "cli/console.h"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "base/failure.h"
#include "cli/request.h"
#include "present/formats/text_writer.h"

namespace fulcrum::cli {

void say(const std::string& text) {
    present::TextWriter out(present::Screen::of(STDERR_FILENO));
    out.paragraph("fulcrum: ", text);
    std::cerr << out.text();
}

int print(const std::string& text) {
    if (std::cout << text << std::flush) return 0;
    say("cannot write to standard output: " + error_text() + ".");
    return failed;
}

void write_listing(present::TextWriter& out, const collect::Listing& listing) {
    for (const collect::ListedModule& module : listing.modules) {
        if (!module.reason.empty()) continue;
        const auto traced = std::ranges::count(module.functions, "", &collect::ListedFunction::reason);
        out.heading(fmt::format("{}: {} of {} functions traced", module.path, traced, module.functions.size()));
        for (const collect::ListedFunction& function : module.functions) {
            out.paragraph(
                fmt::format("  {:<7} {:>7} bytes  ", function.reason.empty() ? "traced" : "skipped", function.size),
                function.name + (function.reason.empty() ? "" : ": " + function.reason));
        }
    }
    if (!out.text().empty()) out.line();
    for (const collect::ListedModule& module : listing.modules) {
        if (!module.reason.empty()) out.paragraph("", fmt::format("{} is not traced: {}", module.path, module.reason));
    }
    for (const std::string& warning : listing.warnings) out.paragraph("warning: ", warning);
}

}  // namespace fulcrum::cli
