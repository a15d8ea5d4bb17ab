#include "analysis/time_totals.h"

#include "analysis/frames.h"
#include "base/source_paths.h"

namespace fulcrum::analysis {
namespace {

using recording::Activity;
using recording::Id;
using recording::Label;

void add_subtree(Times& sum, const Times& times) {
    sum.total += times.total;
    sum.wait += times.wait;
}

}  // namespace

// Visits the stack nodes depth first, counting what is on the stack so that recursion adds a subtree only once.
class TimeTotals::Walk {
public:
    explicit Walk(TimeTotals& totals) : totals_(totals), profile_(totals.profile_) {}

    void enter(const Node& node) {
        const std::vector<Place>& places = totals_.places_of(node.frame);
        function_depths_.resize(profile_.functions.size());
        line_depths_.resize(profile_.lines.size());
        for (const Place& place : places) enter(place, node.times);
        profile_.functions[places.back().function].times.self += node.times.self;
        if (const auto line = places.back().line) profile_.lines[*line].times.self += node.times.self;
        if (const auto line = path_.back().users_line) profile_.lines[*line].own += node.times.self;
        if (totals_.with_call_tree_) profile_.call_tree[path_.back().tree_node].times.self += node.times.self;
    }

    void leave(const Node& node) {
        for (size_t count = totals_.places_of(node.frame).size(); count > 0; --count) {
            const Place place = path_.back().place;
            path_.pop_back();
            --function_depths_[place.function];
            if (place.line) --line_depths_[*place.line];
            if (!path_.empty()) --call_depths_[call_key(path_.back().place.function, place.function)];
        }
    }

private:
    struct Step {
        Place place;
        size_t tree_node;
        std::optional<size_t> users_line;  // The innermost so far.
    };

    static uint64_t call_key(size_t caller, size_t callee) { return uint64_t{caller} << 32 | callee; }

    void enter(const Place& place, const Times& times) {
        Function& function = profile_.functions[place.function];
        if (function_depths_[place.function]++ == 0) add_subtree(function.times, times);
        if (place.line && line_depths_[*place.line]++ == 0) add_subtree(profile_.lines[*place.line].times, times);
        size_t tree_node = path_.empty() ? 0 : path_.back().tree_node;
        const bool calls_itself = !path_.empty() && path_.back().place.function == place.function;
        if (!path_.empty()) {
            const size_t caller = path_.back().place.function;
            if (call_depths_[call_key(caller, place.function)]++ == 0 && !calls_itself)
                add_subtree(function.callers[caller], times);
        }
        if (totals_.with_call_tree_ && !calls_itself) {
            std::vector<CallNode>& tree = profile_.call_tree;
            tree_node = tree[tree_node].children.try_emplace(place.function, tree.size()).first->second;
            if (tree_node == tree.size()) tree.push_back({place.function, {}, {}});
            add_subtree(tree[tree_node].times, times);
        }
        path_.push_back({place, tree_node,
                         place.is_users_line ? place.line
                         : path_.empty()     ? std::nullopt
                                             : path_.back().users_line});
    }

    TimeTotals& totals_;
    Breakdown& profile_;
    std::vector<Step> path_;
    std::vector<uint32_t> function_depths_;
    std::vector<uint32_t> line_depths_;
    std::unordered_map<uint64_t, uint32_t> call_depths_;
};

const std::vector<TimeTotals::Place>& TimeTotals::places_of(Id frame_id) {
    std::vector<Place>& places = places_[frame_id];
    if (!places.empty()) return places;
    for (NamedPlace& place : places_in(*catalog_, frame_id)) {
        places.push_back({rows_.function(std::move(place.function)), std::nullopt});
        if (place.line == 0) continue;
        const std::string& file = catalog_->files[place.file].path;
        const auto [entry, added] = line_indexes_.try_emplace({file, place.line}, profile_.lines.size());
        if (added)
            profile_.lines.push_back(
                {file, place.line, places.back().function, catalog_->source_at(place.file, place.line), {}});
        places.back().line = entry->second;
        places.back().is_users_line = is_users_source(file);
    }
    return places;
}

void TimeTotals::add_node(const recording::StackNode& node) {
    const Id caller = node.caller < nodes_.size() ? node.caller : 0;
    // By its library, since a tail call may have left no frame of the function that was called.
    const std::string_view module =
        catalog_->ranks.empty() ? "" : std::string_view(catalog_->modules[catalog_->frames[node.frame].module].path);
    const std::string_view name = module.substr(module.rfind('/') + 1);
    const bool is_mpi = name.starts_with("libmpi") || name.starts_with("libopen_mpi") ||
                        name.starts_with("libopen-pal") || name.starts_with("mca_");
    // The library's own threads have only libc below it.
    Within within = nodes_[caller].within;
    if (within == Within::start && (is_mpi || !is_runtime_library(module)))
        within = is_mpi ? Within::librarys_thread : Within::program;
    nodes_.push_back({caller, node.frame, {}, is_mpi && within == Within::program ? Within::mpi : within});
}

void TimeTotals::add_sample(const recording::Sample& sample) {
    if (sample.stack == 0 || sample.stack >= nodes_.size()) return;
    Node& node = nodes_[sample.stack];
    ThreadTotals& thread = threads_[sample.thread];
    if (node.within == Within::mpi)
        (sample.activity == Activity::running ? thread.row.in_mpi.self : thread.row.in_mpi.wait) += sample.weight;
    if (sample.activity == Activity::running) {
        node.times.self += sample.weight;
        thread.row.times.self += sample.weight;
        thread.by_function[places_of(node.frame).back().function] += sample.weight;
        profile_.samples += node.caller != 0 ? 1 : 0;
    } else {
        node.times.wait += sample.weight;
        thread.row.times.wait += sample.weight;
        thread.row.ready += sample.activity == Activity::ready ? sample.weight : 0;
    }
}

void TimeTotals::fold_nodes() {
    // Callers come before their callees, so one pass backwards sums the subtrees and links the children.
    std::vector<Id> first_child(nodes_.size());
    std::vector<Id> next_sibling(nodes_.size());
    for (auto id = static_cast<Id>(nodes_.size() - 1); id > 0; --id) {
        Node& node = nodes_[id];
        node.times.total += node.times.self;
        add_subtree(nodes_[node.caller].times, node.times);
        next_sibling[id] = std::exchange(first_child[node.caller], id);

        const recording::Frame& frame = catalog_->frames[node.frame];
        if (frame.label != Label::none) {
            coverage_.by_label[frame.label] += node.times.total;
        } else if (frame.module != 0) {
            coverage_.by_module[frame.module] += node.times.self;
        } else if (catalog_->places[node.frame].places.empty()) {
            coverage_.unnamed_code += node.times.self;
        }
    }
    coverage_.total += nodes_[0].times.total;
    profile_.processor_time += nodes_[0].times.total;
    profile_.wait_time += nodes_[0].times.wait;
    add_subtree(profile_.call_tree[0].times, nodes_[0].times);

    Walk walk(*this);
    for (Id id = first_child[0]; id != 0;) {
        walk.enter(nodes_[id]);
        Id next = first_child[id];
        for (; next == 0 && id != 0; id = nodes_[id].caller) {
            walk.leave(nodes_[id]);
            next = next_sibling[id];
        }
        id = next;
    }
    nodes_.assign(1, {});
}

void TimeTotals::add_threads() {
    for (const auto& [id, totals] : threads_) {
        Thread& thread = profile_.threads[rows_.thread(catalog_->threads[id])];
        const auto hottest =
            std::ranges::max_element(totals.by_function, {}, [](const auto& item) { return item.second; });
        if (hottest != totals.by_function.end() && totals.row.times.self > thread.times.self)
            thread.hottest_function = hottest->first;
        thread.times.self += totals.row.times.self;
        thread.times.total = thread.times.self;
        thread.times.wait += totals.row.times.wait;
        thread.ready += totals.row.ready;
        thread.in_mpi.self += totals.row.in_mpi.self;
        thread.in_mpi.wait += totals.row.in_mpi.wait;
    }
}

Coverage TimeTotals::add(Source& source, Id event) {
    catalog_ = &source.catalog();
    nodes_.assign(1, {});
    places_.clear();
    threads_.clear();
    const auto take = [&](recording::AnyRecord& record) {
        if (const auto* sample = std::get_if<recording::Sample>(&record)) {
            add_sample(*sample);
        } else if (const auto* node = std::get_if<recording::StackNode>(&record)) {
            add_node(*node);
        } else if (std::holds_alternative<recording::ForgetStacks>(record)) {
            fold_nodes();
        }
    };
    source.read_samples(take, event);
    fold_nodes();
    add_threads();
    return std::exchange(coverage_, {});
}

}  // namespace fulcrum::analysis
