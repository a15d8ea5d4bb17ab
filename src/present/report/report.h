// All that a command has to say of a profile or a comparison, in no particular format.
#pragma once

#include <span>

#include "analysis/results/profile.h"
#include "present/report/section.h"

namespace fulcrum::present {

// One sentence on where the time goes, or on what a change would gain.
struct Conclusion {
    const char* kind;
    std::string text;
    std::string section = {};  // The key of the section that bears it out.
    analysis::CodePlace place = {};
    std::optional<Nanos> at_stake = {};
    std::optional<Nanos> moment = {};
    // Where a page should look for the evidence, if `place` does not say.
    struct Subject {
        std::string name = {};  // A region, a kernel or a function.
        std::optional<uint32_t> rank = {};
        std::optional<uint32_t> pid = {};
        std::optional<Nanos> until = {};  // The end of what begins at `moment`.
    } subject = {};
};

// It refers to what it was made from, which must outlive it.
struct Report {
    std::string title;
    Words overview;
    Words warnings;
    std::span<const analysis::Finding> findings = {};
    std::vector<Conclusion> summary;  // The most important first.
    std::vector<Section> sections;

    template <class Builder>
    void add(const Builder& built) {
        sections.push_back(built.section);
    }
    // Throws if there is none.
    const Section& section(const std::string& key) const;
};

// `top` bounds the rows that readers get of each table.
Report report_on(const analysis::Profile& profile, size_t top = 12);

// How long it ran, and in how many threads.
std::string overview_of(const analysis::Profile& profile);

}  // namespace fulcrum::present
