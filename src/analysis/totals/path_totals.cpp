#include "analysis/totals/path_totals.h"

#include "base/source_paths.h"

namespace fulcrum::analysis {

namespace {

void add_subtree(Times& sum, const Times& times) {
    sum.total += times.total;
    sum.wait += times.wait;
    sum.stalled += times.stalled;
}

void add_own(Times& sum, const Times& times) {
    sum.self += times.self;
    sum.calls += times.calls;
}

uint64_t call_key(size_t caller, size_t callee) { return uint64_t{caller} << 32 | callee; }

}  // namespace

size_t PathTotals::row_of(uint32_t function) {
    if (function >= function_rows_.size()) function_rows_.resize(symbols_.functions.size(), none);
    if (function_rows_[function] != none) return function_rows_[function];
    const Symbols::Function& known = symbols_.functions[function];
    breakdown_.functions.push_back({known.name, known.module, symbols_.files[known.file].path, known.line});
    function_depths_.push_back(0);
    return function_rows_[function] = breakdown_.functions.size() - 1;
}

PathTotals::Rows PathTotals::rows_of(uint32_t place) {
    if (place >= place_rows_.size()) place_rows_.resize(symbols_.places.size());
    Rows& rows = place_rows_[place];
    if (rows.function != none) return rows;
    const Symbols::Place& known = symbols_.places[place];
    rows.function = row_of(known.function);
    if (known.line == 0 || !options_.has_lines) return rows;

    const Symbols::File& file = symbols_.files[known.file];
    const auto [entry, added] = line_rows_.try_emplace({known.file, known.line}, breakdown_.lines.size());
    if (added) {
        const auto text = file.lines.find(known.line);
        breakdown_.lines.push_back(
            {file.path, known.line, rows.function, text != file.lines.end() ? text->second : ""});
        line_depths_.push_back(0);
    }
    rows.line = entry->second;
    rows.is_users_line = is_users_source(file.path);
    return rows;
}

uint32_t PathTotals::tree_node_for(uint32_t caller, size_t function) {
    constexpr uint32_t most_paths = 1'000'000;
    if (caller == not_in_tree) return not_in_tree;
    if (tree_.size() >= most_paths && tree_.find(caller, function) == 0) {
        breakdown_.tree_is_cut = true;
        return not_in_tree;
    }
    const uint32_t node = tree_.child_of(caller, function);
    tree_times_.resize(tree_.size());
    return node;
}

void PathTotals::enter(uint32_t place, const Times& times) {
    const Rows rows = rows_of(place);
    const Level caller = path_.back();
    const bool calls_itself = caller.rows.function == rows.function;
    const uint32_t tree_node = calls_itself ? caller.tree_node : tree_node_for(caller.tree_node, rows.function);
    path_.push_back({rows, tree_node, rows.is_users_line ? rows.line : caller.users_line});

    Function& function = breakdown_.functions[rows.function];
    add_own(function.times, times);
    if (function_depths_[rows.function]++ == 0) add_subtree(function.times, times);
    if (caller.rows.function != none && !calls_itself) {
        Times& from_caller = function.callers[caller.rows.function];
        from_caller.calls += times.calls;
        if (call_depths_[call_key(caller.rows.function, rows.function)]++ == 0) add_subtree(from_caller, times);
    }
    if (rows.line != none) {
        Line& line = breakdown_.lines[rows.line];
        // Of the functions that share a line, it is named for one that ran there.
        if (line.times.self == 0 && times.self != 0) line.function = rows.function;
        add_own(line.times, times);
        if (line_depths_[rows.line]++ == 0) add_subtree(line.times, times);
    }
    if (path_.back().users_line != none) breakdown_.lines[path_.back().users_line].own += times.self;
    if (tree_node != not_in_tree) {
        add_own(tree_times_[tree_node], times);
        if (!calls_itself) add_subtree(tree_times_[tree_node], times);
    }
}

void PathTotals::leave() {
    const Rows rows = path_.back().rows;
    path_.pop_back();
    const size_t caller = path_.back().rows.function;
    --function_depths_[rows.function];
    if (rows.line != none) --line_depths_[rows.line];
    if (caller != none && caller != rows.function) --call_depths_[call_key(caller, rows.function)];
}

void PathTotals::fold() {
    const StackTree& stacks = symbols_.stacks;
    const uint32_t size = std::min<size_t>(own_.size(), stacks.size());
    // Callers come before their callees, so one pass backwards sums the subtrees and links the children.
    std::vector<uint32_t> first_child(size);
    std::vector<uint32_t> next_sibling(size);
    for (uint32_t stack = size - 1; stack > 0; --stack) {
        Times& times = own_[stack];
        times.total += times.self;
        if (times.total + times.wait + times.calls == 0 && first_child[stack] == 0) continue;
        add_subtree(own_[stacks[stack].caller], times);
        next_sibling[stack] = std::exchange(first_child[stacks[stack].caller], stack);
    }
    add_subtree(tree_times_[0], own_[0]);

    path_ = {{{}, options_.has_tree ? 0 : not_in_tree, none}};
    for (uint32_t stack = first_child[0]; stack != 0;) {
        enter(stacks[stack].place, own_[stack]);
        uint32_t next = first_child[stack];
        for (; next == 0 && stack != 0; stack = stacks[stack].caller) {
            leave();
            next = next_sibling[stack];
        }
        stack = next;
    }
    own_.assign(1, {});
}

void PathTotals::write_tree() {
    constexpr uint32_t always_kept = 10'000;
    constexpr Nanos smallest_share = 100'000;
    const Nanos least = options_.prunes_tree && tree_.size() > always_kept ? tree_times_[0].total / smallest_share : 0;
    std::vector<CallNode>& tree = breakdown_.call_tree;
    tree[0].times = tree_times_[0];
    std::vector<size_t> kept_as(tree_.size(), none);
    kept_as[0] = 0;
    for (uint32_t node = 1; node < tree_.size(); ++node) {
        const size_t caller = kept_as[tree_[node].caller];
        if (caller == none || tree_times_[node].total < least) continue;
        tree[caller].children[tree_[node].place] = kept_as[node] = tree.size();
        tree.push_back({tree_[node].place, tree_times_[node], {}});
    }
}

Breakdown PathTotals::finish() {
    write_tree();
    const auto scale = [&](Times& times) {
        times.self /= options_.units_per_nanosecond;
        times.total /= options_.units_per_nanosecond;
    };
    for (CallNode& node : breakdown_.call_tree) scale(node.times);
    for (Function& function : breakdown_.functions) {
        scale(function.times);
        for (auto& [caller, times] : function.callers) scale(times);
    }
    return std::move(breakdown_);
}

}  // namespace fulcrum::analysis
