// Why the code is slow, and what to do about it.
#include "present/sections/findings.h"

#include <fmt/format.h>

#include "present/sections/columns.h"

namespace fulcrum::present {

std::string headline_of(const analysis::Finding& finding) {
    return fmt::format("{}{}{}.", finding.title,
                       finding.place.function.empty() ? "" : " in " + format_site(finding.place),
                       finding.at_stake ? fmt::format(": about {} at stake", format_time(*finding.at_stake)) : "");
}

void add_findings(const analysis::Profile& profile, size_t /*top*/, Report& report) {
    using analysis::Finding;
    report.findings = profile.causes.findings;
    Rows rows(all_of(profile.causes.findings), "findings");
    rows.data("cause", Unit::text, &Finding::cause);
    add_place(rows, "", &Finding::place);
    report.add(rows.data("seconds", Unit::duration, &Finding::at_stake)
                   .data("evidence", Unit::text, &Finding::evidence)
                   .data("remedy", Unit::text, &Finding::remedy));
}

}  // namespace fulcrum::present
