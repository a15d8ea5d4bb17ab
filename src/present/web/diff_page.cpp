#include "present/report/format.h"
#include "present/sections/diff.h"
#include "present/web/html.h"
#include "present/web/pages.h"

namespace fulcrum::present {

void write_diff_page(const analysis::Comparison& comparison, const std::string& before, const std::string& after,
                     Output& output) {
    const auto numbers = [](const analysis::Change& change) { return Json{change.before, change.after, change.noise}; };
    Json functions = Json::array();
    for (const analysis::FunctionChange& row : comparison.functions) {
        functions.push_back({{"name", row.name},
                             {"label", short_name(row.name)},
                             {"where", row.file.empty() ? row.module : format_place(row.file, row.line)},
                             {"self", numbers(row.self)},
                             {"total", numbers(row.total)}});
    }
    // Narrower paths could never be drawn.
    constexpr Nanos smallest_share = 100'000;
    const Nanos least = (comparison.time.before + comparison.time.after) / smallest_share;
    Json paths = Json::array();
    std::vector<size_t> kept_as(comparison.paths.size());
    for (size_t i = 0; i < comparison.paths.size(); ++i) {
        const analysis::PathChange& path = comparison.paths[i];
        if (i != 0 && path.total.before + path.total.after <= least) continue;
        kept_as[i] = paths.size();
        paths.push_back({kept_as[path.parent], path.function, numbers(path.total)});
    }
    write_html({{"page", "diff"},
                {"old", before},
                {"new", after},
                {"time", title_of(comparison.kind)},
                {"answer", report_on(comparison).overview},
                {"warnings", comparison.warnings}},
               Detail({{"functions", std::move(functions)}, {"paths", std::move(paths)}}), output);
}

}  // namespace fulcrum::present
