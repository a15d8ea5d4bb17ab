#include "analysis/diff/comparison.h"

#include <cmath>
#include <set>

#include "base/files.h"

namespace fulcrum::analysis {
namespace {

// Strict, since a profile has hundreds of functions and each is a chance of a false alarm.
constexpr double deviations = 3.5;
// Two runs of one program differ by about this much on a quiet machine, however long they are.
constexpr double machine_drift = 0.04;
// What starting a program, or one turn of another on its processor, may add.
constexpr Nanos jitter = 10 * millisecond;

struct Side {
    const Profile& profile;
    const Breakdown& breakdown;
    Nanos Change::*time;
    uint64_t FunctionChange::*calls;
    std::vector<size_t> rows = {};  // Of its functions.
};

bool is_offset(const Function& function) { return function.name.starts_with(function.module + "+0x"); }

// Without the lines for which its lambdas are named.
std::string lasting_name(std::string name) {
    constexpr std::string_view lambda = "{lambda:";
    for (size_t at = 0; (at = name.find(lambda, at)) != std::string::npos; at += lambda.size())
        name.erase(at + lambda.size(), name.find('}', at) - at - lambda.size());
    return name;
}

// Lines move and files are renamed, so only a name that one build has twice needs more: its file, and for overloads
// their order in it. If one run saw more of those than the other, they cannot be told apart.
class Namesakes {
public:
    explicit Namesakes(const std::array<Side, 2>& sides) {
        for (size_t side = 0; side < sides.size(); ++side) {
            for (const Function& function : sides[side].breakdown.functions)
                lines_[side][lasting_name(function.name)][file_name(function.file)].insert(function.line);
        }
    }

    std::pair<std::string, ptrdiff_t> distinction(size_t side, const Function& function) {
        const std::string name = lasting_name(function.name);
        const std::string file = file_name(function.file);
        const auto& others = lines_[1 - side][name];
        const std::set<uint32_t>& lines = lines_[side][name][file];
        const bool can_pair = others.contains(file) && others.at(file).size() == lines.size();
        return {lines_[side][name].size() > 1 || others.size() > 1 ? file : "",
                can_pair ? std::distance(lines.begin(), lines.find(function.line)) : 0};
    }

private:
    std::array<std::map<std::string, std::map<std::string, std::set<uint32_t>>>, 2> lines_;
};

void match_functions(std::array<Side, 2>& sides, Comparison& found) {
    Namesakes namesakes(sides);
    const auto is_same_build = [&](const std::string& module) {
        const auto& before = sides[0].profile.builds;
        const auto& after = sides[1].profile.builds;
        return before.contains(module) && after.contains(module) && before.at(module) == after.at(module);
    };
    std::map<std::pair<std::string, std::pair<std::string, ptrdiff_t>>, size_t> rows;
    for (Side& side : sides) {
        for (const Function& function : side.breakdown.functions) {
            const bool is_unnamed = is_offset(function) && !is_same_build(function.module);
            const std::string name =
                is_unnamed ? (function.module.find(".so") != std::string::npos ? "[stripped " + function.module + "]"
                                                                               : "[stripped code]")
                           : function.name;
            const auto [entry, added] = rows.try_emplace(
                {lasting_name(name), namesakes.distinction(&side - sides.data(), function)}, found.functions.size());
            FunctionChange& row = added ? found.functions.emplace_back() : found.functions[entry->second];
            std::tie(row.name, row.module, row.file, row.line) =
                std::tie(name, function.module, function.file, function.line);
            row.*side.calls += function.times.calls;
            side.rows.push_back(entry->second);
            if (found.kind == TimeKind::waiting) continue;
            row.self.*side.time += function.times.self;
            row.total.*side.time += function.times.total;
        }
    }
}

Nanos time_of(const Times& times, TimeKind kind) { return kind == TimeKind::waiting ? times.wait : times.total; }

void add_paths(const Side& side, std::map<std::pair<size_t, size_t>, size_t>& known, Comparison& found) {
    const std::vector<CallNode>& tree = side.breakdown.call_tree;
    found.time.*side.time = found.paths[0].total.*side.time = time_of(tree[0].times, found.kind);
    std::vector<size_t> paths(tree.size());
    for (size_t node = 0; node < tree.size(); ++node) {
        Nanos own = tree[node].times.wait;
        for (const auto& [function, child] : tree[node].children) {
            const size_t row = side.rows[function];
            paths[child] = known.try_emplace({paths[node], row}, found.paths.size()).first->second;
            if (paths[child] == found.paths.size()) found.paths.push_back({paths[node], row});
            found.paths[paths[child]].total.*side.time += time_of(tree[child].times, found.kind);
            own = saturating_sub(own, tree[child].times.wait);
        }
        if (node != 0 && found.kind == TimeKind::waiting)
            found.functions[side.rows[tree[node].function]].self.*side.time += own;
    }
    for (size_t i = 0; found.kind == TimeKind::waiting && i < side.rows.size(); ++i)
        found.functions[side.rows[i]].total.*side.time += side.breakdown.functions[i].times.wait;
}

// Functions that share a row may call each other, so their totals cannot be added.
void recount_shared_rows(const Side& side, Comparison& found) {
    std::vector<size_t> members(found.functions.size());
    for (const size_t row : side.rows) {
        if (++members[row] > 1) found.functions[row].total.*side.time = 0;
    }
    for (size_t index = 1; index < found.paths.size(); ++index) {
        const PathChange& path = found.paths[index];
        if (members[path.function] < 2) continue;
        size_t above = path.parent;
        while (above != 0 && found.paths[above].function != path.function) above = found.paths[above].parent;
        if (above == 0) found.functions[path.function].total.*side.time += path.total.*side.time;
    }
}

// What one observation stands for. A count of them varies as Poisson's law says, at most.
double grain_of(const Side& side, TimeKind kind) {
    if (kind != TimeKind::processor) return kind == TimeKind::waiting ? jitter : 0;
    const Breakdown& sampled = side.breakdown;
    return sampled.samples != 0 ? static_cast<double>(sampled.processor_time) / static_cast<double>(sampled.samples)
                                : jitter;
}

void set_noise(Change& change, double variance, Nanos least) {
    const double drifted = machine_drift * static_cast<double>(std::max(change.before, change.after));
    change.noise =
        static_cast<Nanos>(std::hypot(deviations * std::sqrt(variance), drifted, static_cast<double>(least)));
}

}  // namespace

std::vector<size_t> Comparison::order() const {
    return ranked(functions, [](const FunctionChange& row) {
        return std::tuple(row.self.is_real(), row.self.size(), row.total.before + row.total.after,
                          row.calls_before + row.calls_after);
    });
}

Comparison compare(const Profile& before, const Profile& after, TimeKind kind) {
    std::array<Side, 2> sides = {
        Side{before, breakdown_of(before, kind), &Change::before, &FunctionChange::calls_before},
        Side{after, breakdown_of(after, kind), &Change::after, &FunctionChange::calls_after}};
    Comparison found = {kind, {}, {before.duration, after.duration}, {}, {{}}};
    match_functions(sides, found);
    std::map<std::pair<size_t, size_t>, size_t> known_paths;
    for (const Side& side : sides) {
        add_paths(side, known_paths, found);
        recount_shared_rows(side, found);
    }

    const std::array grains = {grain_of(sides[0], kind), grain_of(sides[1], kind)};
    const auto judge = [&](Change& change) {
        set_noise(change,
                  static_cast<double>(change.before) * grains[0] + static_cast<double>(change.after) * grains[1],
                  jitter / 2);
    };
    for (FunctionChange& row : found.functions) {
        judge(row.self);
        judge(row.total);
    }
    for (PathChange& path : found.paths) judge(path.total);
    // The totals come from clocks, not from counts.
    set_noise(found.time, 0, jitter);
    found.paths[0].total = found.time;
    set_noise(found.elapsed, 0, 5 * jitter);

    for (const std::string& warning : before.warnings) found.warnings.push_back("Old: " + warning);
    for (const std::string& warning : after.warnings) found.warnings.push_back("New: " + warning);
    const bool is_as_long = before.duration > 5 * jitter && found.elapsed.size() < before.duration / 100;
    if (is_as_long &&
        std::ranges::any_of(found.functions, [](const FunctionChange& row) { return row.self.is_real(); }))
        found.warnings.emplace_back(
            "The two are equally long, though functions changed. If a clock ends them, as --duration and --to do, the "
            "totals cannot show a regression. Compare equal work.");
    if (before.mode == "causal" || after.mode == "causal")
        found.warnings.emplace_back(
            "A causal run's pauses add to its elapsed and waiting times. Compare runs of `fulcrum sample` for those.");
    return found;
}

}  // namespace fulcrum::analysis
