#include "analysis/coverage/coverage_change.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "analysis/coverage/line_match.h"
#include "base/text.h"

namespace fulcrum::analysis {
namespace {

size_t shared_components(const std::filesystem::path& one, const std::filesystem::path& other) {
    size_t count = 0;
    for (auto a = one.end(), b = other.end(); a != one.begin() && b != other.begin() && *--a == *--b;) ++count;
    return count;
}

// The two may have been built in different folders, so a path that is gone stands for the one that ends most like it.
class Counterparts {
public:
    Counterparts(const CodeCoverage& before, const CodeCoverage& after) {
        for (const CoveredFile* file : before.sources()) by_path_[file->path] = file;
        std::map<std::string, const CoveredFile*> gone = by_path_;
        for (const CoveredFile* file : after.sources()) gone.erase(file->path);
        for (const auto& [path, file] : gone) gone_by_name_.emplace(std::filesystem::path(path).filename(), file);
    }

    const CoveredFile* of(const CoveredFile& file) const {
        if (const auto same = by_path_.find(file.path); same != by_path_.end()) return same->second;
        const auto [first, end] = gone_by_name_.equal_range(std::filesystem::path(file.path).filename());
        const auto best = std::ranges::max_element(
            first, end, {}, [&](const auto& entry) { return shared_components(entry.second->path, file.path); });
        return best != end ? best->second : nullptr;
    }

private:
    std::map<std::string, const CoveredFile*> by_path_;
    std::multimap<std::string, const CoveredFile*> gone_by_name_;
};

// By their numbers in `after`.
std::map<uint32_t, uint64_t> earlier_counts(const CoveredFile& before, const CoveredFile& after) {
    if (!before.has_text || !after.has_text || before.text == after.text) return before.lines;
    std::map<uint32_t, uint64_t> counts;
    for (const auto& [new_line, old_line] : match_lines(before.text, after.text)) {
        if (const auto found = before.lines.find(old_line); found != before.lines.end())
            counts[new_line] = found->second;
    }
    return counts;
}

void compare_lineless(CoverageChange& change) {
    std::map<std::pair<std::string, std::string>, bool> ran;
    for (const size_t index : change.before.files[0].functions) {
        const CoveredFunction& function = change.before.functions[index];
        ran[{function.module, function.name}] = function.calls != 0;
    }
    for (const size_t index : change.after.files[0].functions) {
        const CoveredFunction& function = change.after.functions[index];
        const auto earlier = ran.find({function.module, function.name});
        if (earlier == ran.end() || earlier->second != (function.calls != 0)) change.functions.push_back(&function);
    }
}

}  // namespace

size_t CoverageChange::count(std::set<uint32_t> FileChange::*lines) const {
    size_t sum = 0;
    for (const FileChange& file : files) sum += (file.*lines).size();
    return sum;
}

CoverageChange compare(const CodeCoverage& before, const CodeCoverage& after) {
    CoverageChange change = {before, after};
    const Counterparts counterparts(before, after);
    std::set<const CoveredFile*> met;
    for (const CoveredFile* file : after.sources()) {
        const CoveredFile* earlier = counterparts.of(*file);
        met.insert(earlier);
        const std::map<uint32_t, uint64_t> counts =
            earlier != nullptr ? earlier_counts(*earlier, *file) : std::map<uint32_t, uint64_t>();
        FileChange changed = {file};
        for (const auto& [line, count] : file->lines) {
            const auto was = counts.find(line);
            if (was == counts.end() || (was->second != 0) != (count != 0))
                (count != 0 ? changed.newly_covered : changed.newly_missed).insert(line);
        }
        if (!changed.newly_covered.empty() || !changed.newly_missed.empty()) change.files.push_back(std::move(changed));
    }
    std::vector<const CoveredFile*> gone = before.sources();
    std::erase_if(gone, [&](const CoveredFile* file) { return met.contains(file); });
    if (!gone.empty()) {
        change.warnings.push_back(fmt::format(
            "The new recording has nothing of {}{}. If that was not deleted, no program that holds it was run.",
            gone[0]->path, gone.size() > 1 ? fmt::format(" and {} more", gone.size() - 1) : ""));
    }
    compare_lineless(change);
    return change;
}

}  // namespace fulcrum::analysis
