// Call trees, whole as data and in outline for readers.
#include <fmt/format.h>

#include <queue>

#include "base/source_paths.h"
#include "present/sections/columns.h"

namespace fulcrum::present {

namespace {

using analysis::Times;

struct TreeLine {
    size_t node;
    std::string text;
};

// A run of calls that each pass nearly all of the time to one callee is a "chain". Only its ends are worth a row.
class TreeOutline {
public:
    TreeOutline(const analysis::Breakdown& profile, Nanos Times::*measure)
        : profile_(profile), measure_(measure), leads_to_users_code_(profile.call_tree.size()) {
        // A node comes before its children.
        for (size_t node = profile.call_tree.size(); node-- > 0;) {
            bool leads = node != 0 && is_users_source(function(node).file);
            for (const auto& [callee, child] : profile.call_tree[node].children)
                leads = leads || leads_to_users_code_[child];
            leads_to_users_code_[node] = leads;
        }
    }

    std::vector<TreeLine> rows(size_t most) {
        choose(most);
        for (const size_t root : children_of(0)) write_chain(root, "", "");
        return std::move(rows_);
    }

private:
    Nanos weight(size_t node) const { return profile_.call_tree[node].times.*measure_; }
    const analysis::Function& function(size_t node) const {
        return profile_.functions[profile_.call_tree[node].function];
    }

    std::vector<size_t> children_of(size_t node) const {
        std::vector<size_t> children;
        for (const auto& [function, child] : profile_.call_tree[node].children) {
            if (weight(child) != 0 && weight(child) >= weight(0) / 200) children.push_back(child);
        }
        std::ranges::sort(children, std::greater(), [&](size_t child) { return weight(child); });
        return children;
    }

    std::vector<size_t> chain_from(size_t node) const {
        std::vector<size_t> chain = {node};
        for (auto next = children_of(node); next.size() == 1 && weight(next[0]) >= weight(node) / 100 * 97;
             next = children_of(next[0])) {
            chain.push_back(next[0]);
        }
        return chain;
    }

    // The chain's ends, and the user's own functions between them, which are what a reader looks for.
    std::vector<bool> worth_showing(const std::vector<size_t>& chain) const {
        constexpr size_t most_own = 4;
        std::vector<bool> shown(chain.size());
        size_t own = 0;
        for (size_t i = chain.size(); i-- > 0;) {
            const bool is_own = is_users_source(function(chain[i]).file) && own++ < most_own;
            // The library function that the user's code called says more than those inside it.
            if (is_own && own == 1 && i + 1 < chain.size()) shown[i + 1] = true;
            const size_t kept_at_end = leads_to_users_code_[0] ? 1 : 3;
            shown[i] = is_own || i == 0 || i + kept_at_end >= chain.size() || function(chain[i]).name == "main";
        }
        return shown;
    }

    void choose(size_t most) {
        std::priority_queue<std::pair<Nanos, size_t>> frontier;
        for (const size_t root : children_of(0)) frontier.emplace(weight(root), root);
        for (size_t used = 0; !frontier.empty() && used < most;) {
            const std::vector<size_t> chain = chain_from(frontier.top().second);
            frontier.pop();
            chosen_.insert(chain.front());
            used += std::ranges::count(worth_showing(chain), true);
            for (const size_t child : children_of(chain.back())) {
                // The insides of libraries come last, and only where they are heavy.
                constexpr Nanos library_discount = 8;
                const Nanos interest = leads_to_users_code_[chain.back()] || !leads_to_users_code_[0]
                                           ? weight(child)
                                           : weight(child) / library_discount;
                if (interest >= weight(0) / 100) frontier.emplace(interest, child);
            }
        }
    }

    void write_chain(size_t start, const std::string& first_lead, const std::string& lead) {
        if (!chosen_.contains(start)) return;
        const std::vector<size_t> chain = chain_from(start);
        const std::vector<bool> shown = worth_showing(chain);
        size_t skipped = 0;
        for (size_t i = 0; i < chain.size(); ++i) {
            if (!shown[i]) {
                ++skipped;
                continue;
            }
            const std::string between = skipped != 0 ? fmt::format("({} more) ", std::exchange(skipped, 0)) : "";
            rows_.push_back({chain[i], fmt::format("{}{}{}", i == 0 ? first_lead : lead + "> ", between,
                                                   short_name(function(chain[i]).name))});
        }
        for (const size_t child : children_of(chain.back())) write_chain(child, lead + "+ ", lead + "  ");
    }

    const analysis::Breakdown& profile_;
    Nanos Times::*measure_;
    std::vector<bool> leads_to_users_code_;
    std::set<size_t> chosen_;
    std::vector<TreeLine> rows_;
};

}  // namespace

void add_tree_for_readers(const analysis::Breakdown& breakdown, Measure measure, Nanos Times::*time, size_t most_rows,
                          Report& report) {
    const std::vector<analysis::CallNode>& tree = breakdown.call_tree;
    Rows rows(TreeOutline(breakdown, time).rows(most_rows));
    rows.shown("share", Unit::percent,
               [=, &tree](const TreeLine& line) { return share_of(tree[line.node].times.*time, tree[0].times.*time); })
        .shown("time", measure == Measure::calls ? Unit::duration : Unit::time,
               [=, &tree](const TreeLine& line) { return tree[line.node].times.*time; });
    const auto calls = [&](const TreeLine& line) {
        return format_count(tree[line.node].times.calls) +
               (breakdown.functions[tree[line.node].function].throttled ? "+" : "");
    };
    if (measure == Measure::calls) rows.shown("calls", Unit::figure, calls);
    if (const Nanos idle = tree[0].times.wait - tree[0].times.stalled; time == &Times::stalled && idle != 0)
        rows.section.before = {{fmt::format(
            "This leaves out {} in which threads were idle, parked until there is work.", format_time(idle))}};
    report.add(rows.shown("function (> its only callee, + one of several)", Unit::text, &TreeLine::text)
                   .show(time == &Times::stalled ? "Where threads waited" : "Call tree"));
}

void add_tree_as_data(const analysis::Breakdown& breakdown, Measure measure, const std::string& key, Report& report) {
    struct Path {
        size_t function;
        std::optional<size_t> parent;
        Times times;
    };
    constexpr Nanos smallest_share = 10'000;
    // Nothing in a trace is there by chance, so a small tree is given whole.
    const bool is_whole = measure == Measure::calls && breakdown.call_tree.size() <= smallest_share;
    const Times& all = breakdown.call_tree[0].times;
    std::vector<Path> paths;
    std::vector<std::pair<size_t, std::optional<size_t>>> pending = {{0, std::nullopt}};
    while (!pending.empty()) {
        const auto [node, row] = pending.back();
        pending.pop_back();
        for (const auto& [function, child] : breakdown.call_tree[node].children) {
            const Times& times = breakdown.call_tree[child].times;
            if (!is_whole && times.total <= all.total / smallest_share && times.wait <= all.wait / smallest_share)
                continue;
            pending.emplace_back(child, paths.size());
            paths.push_back({function, row, times});
        }
    }
    Rows rows(std::move(paths), key);
    rows.data("name", Unit::text, [&](const Path& path) { return breakdown.functions[path.function].name; })
        .data("parent", Unit::number, &Path::parent);
    add_times(rows, measure);
    report.add(rows);
}

}  // namespace fulcrum::present
