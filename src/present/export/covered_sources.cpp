#include "present/export/covered_sources.h"

#include "base/failure.h"
#include "present/formats/text_writer.h"

namespace fulcrum::present {

const analysis::CodeCoverage& coverage_with_lines(const analysis::Profile& profile, const char* format) {
    if (!profile.coverage)
        throw Failure("{} holds only coverage, and this is a {} recording. Record with `fulcrum coverage`.", format,
                      profile.mode);
    if (profile.coverage->shares.lines.total == 0)
        throw Failure(
            "{} holds lines, and this recording has none. Build with -g, and see what `fulcrum report` warns of.",
            format);
    return *profile.coverage;
}

std::vector<std::pair<std::string, const analysis::CoveredFunction*>> uniquely_named(
    const analysis::CodeCoverage& coverage, const analysis::CoveredFile& file) {
    std::map<std::string_view, size_t> uses;
    for (const size_t index : file.functions) ++uses[coverage.functions[index].name];
    std::vector<std::pair<std::string, const analysis::CoveredFunction*>> named;
    for (const size_t index : file.functions) {
        const analysis::CoveredFunction& function = coverage.functions[index];
        named.emplace_back(
            printable(function.name) + (uses[function.name] > 1 ? fmt::format(" (line {})", function.line) : ""),
            &function);
    }
    return named;
}

}  // namespace fulcrum::present
