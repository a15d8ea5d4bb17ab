#include "analysis/coverage/shares.h"

#include <span>

#include "analysis/coverage/exclusions.h"
#include "base/code_filter.h"
#include "base/failure.h"

namespace fulcrum::analysis {
namespace {

std::vector<bool> choose_files(const CodeCoverage& coverage, const Filter& filter, std::vector<std::string>& warnings) {
    const CodeFilter files({.files = filter.files, .excluded_files = filter.excluded_files});
    std::vector<bool> chosen;
    chosen.reserve(coverage.files.size());
    for (const CoveredFile& file : coverage.files) chosen.push_back(files.takes(CodeFilter::file, file.path));
    if (const Words idle = files.unmatched_selections(CodeFilter::file); !idle.empty())
        throw Failure(
            "{} matches no source in the recording. It is a regular expression, searched for in the full path.",
            idle[0]);
    for (const std::string& name : files.unmatched_exclusions())
        warnings.push_back(name + " matches no source in the recording.");
    return chosen;
}

void leave_out(CodeCoverage& coverage, const std::vector<bool>& chosen, const std::vector<Exclusions>& exclusions) {
    const auto is_out = [&](uint32_t file, uint32_t line) { return !chosen[file] || exclusions[file].has_line(line); };
    for (CoveredFunction& function : coverage.functions) {
        std::erase_if(function.lines, [&](const auto& entry) {
            const auto [file, line] = entry.first;
            if (exclusions[file].has_line(line)) coverage.files[file].excluded.insert(line);
            return is_out(file, line);
        });
        for (auto& [shape, copy] : function.copies) {
            std::erase_if(copy.blocks, [&](const CoveredLine& block) { return is_out(block.file, block.line); });
            std::erase_if(copy.branches, [&](const CoveredBranch& branch) {
                return !chosen[branch.file] || exclusions[branch.file].has_branches_of(branch.line);
            });
        }
        for (const auto& [place, count] : function.lines) {
            uint64_t& sum = coverage.files[place.first].lines[place.second];
            sum = coverage.counts ? sum + count : sum | count;
        }
    }
}

void count_function(CodeCoverage& coverage, CoveredFunction& function) {
    const auto add = [&](Share Shares::*kind, uint32_t file, uint64_t count) {
        for (Shares* shares : {&function.shares, &coverage.files[file].shares, &coverage.shares})
            (shares->*kind).add(count != 0);
    };
    for (const auto& [place, count] : function.lines) function.shares.lines.add(count != 0);
    for (const auto& [shape, copy] : function.copies) {
        for (const CoveredLine& block : copy.blocks) add(&Shares::blocks, block.file, block.count);
        for (const CoveredBranch& branch : copy.branches) {
            add(&Shares::branches, branch.file, branch.taken);
            add(&Shares::branches, branch.file, branch.not_taken);
            coverage.files[branch.file].branches.emplace(branch.line, branch);
        }
    }
}

void warn_of_texts(const CodeCoverage& coverage, const std::vector<Exclusions>& exclusions,
                   std::vector<std::string>& warnings) {
    const std::vector<const CoveredFile*> sources = coverage.sources();
    const auto warn = [&](auto holds, const char* rest) {
        const auto count = std::ranges::count_if(sources, holds);
        if (count == 0) return;
        warnings.push_back(fmt::format("{}{} {}", (*std::ranges::find_if(sources, holds))->path,
                                       count > 1 ? fmt::format(" and {} more", count - 1) : "", rest));
    };
    warn([](const CoveredFile* file) { return !file->has_text; },
         "could not be read where the program ran, so the source is not shown and its LCOV_EXCL comments are not "
         "honoured.");
    warn([](const CoveredFile* file) { return file->is_newer; },
         "changed after the build, or at least got a later date. If lines moved, the report's are wrong: rebuild, and "
         "record again.");
    for (size_t i = 0; i < exclusions.size(); ++i) {
        if (exclusions[i].unclosed() != 0)
            warnings.push_back(
                fmt::format("{}:{} starts an exclusion that has no STOP, so the rest of the file is left out.",
                            coverage.files[i].path, exclusions[i].unclosed()));
    }
}

}  // namespace

void work_out_shares(CodeCoverage& coverage, const Filter& filter, std::vector<std::string>& warnings) {
    const std::vector<bool> chosen = choose_files(coverage, filter, warnings);
    std::vector<Exclusions> exclusions;
    exclusions.reserve(chosen.size());
    for (size_t i = 0; i < chosen.size(); ++i)
        exclusions.emplace_back(chosen[i] ? coverage.files[i].text : std::string_view());
    leave_out(coverage, chosen, exclusions);

    std::vector<CoveredFunction> kept;
    for (CoveredFunction& function : coverage.functions) {
        count_function(coverage, function);
        if (!chosen[function.file] || exclusions[function.file].has_line(function.line)) continue;
        for (Shares* shares : {&coverage.files[function.file].shares, &coverage.shares})
            shares->functions.add(function.calls != 0);
        coverage.files[function.file].functions.push_back(kept.size());
        kept.push_back(std::move(function));
    }
    coverage.functions = std::move(kept);
    for (CoveredFile& file : coverage.files) {
        for (const auto& [line, count] : file.lines) {
            file.shares.lines.add(count != 0);
            coverage.shares.lines.add(count != 0);
        }
    }
    warn_of_texts(coverage, exclusions, warnings);
}

}  // namespace fulcrum::analysis
