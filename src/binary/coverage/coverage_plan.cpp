#include "binary/coverage/coverage_plan.h"

#include "binary/coverage/counting_writer_x86_64.h"

namespace fulcrum::binary {
namespace {

// Functions pass through a queue, and get their probes in the middle of it, where they can borrow room from both sides.
class CoveragePlanner {
public:
    CoveragePlanner(const CodeMap& map, SourceLayout& layout, const SourceCounter::Choice& choice)
        : map_(map), choice_(choice), counter_(map, layout, plan_.formulas, choice), trampolines_(map.file()) {}

    CoveragePlan run() {
        for_each_body(
            map_, [&](const Part& part) { return is_near_wanted(map_.index_of(part)); },
            [&](const Part& part, const Body& body) { enqueue(part, body); });
        while (counted_ < queue_.size()) count_next();
        while (!queue_.empty()) write_first();
        plan_.counts = counter_.finish();
        plan_.bytes = trampolines_.finish(probes_);
        return std::move(plan_);
    }

private:
    static constexpr size_t neighbours = 8;

    bool is_near_wanted(size_t index) const {
        const std::vector<Part>& parts = map_.parts();
        for (size_t i = index - std::min<size_t>(index, 2); i <= index + 2 && i < parts.size(); ++i) {
            if (counter_.wanted_in(parts[i]) != nullptr) return true;
        }
        return false;
    }

    void enqueue(const Part& part, const Body& body) {
        if (choice_.is_excluded(part)) return;
        if (body->obstacle() != Obstacle::none) {
            if (const std::string* name = counter_.wanted_in(part)) plan_.skipped.emplace_back(*name, body->obstacle());
            return;
        }
        queue_.emplace_back(&part, FlowProbes(
                                       body, plan_.formulas, [this](uint32_t from) { return borrow_hop(from); },
                                       [this](uint32_t from) { return find_padding(from); }));
        if (queue_.size() - counted_ > neighbours) count_next();
        if (counted_ > neighbours) write_first();
    }

    void count_next() {
        auto& [part, probes] = queue_[counted_];
        if (const std::string* name = counter_.wanted_in(*part); name != nullptr && !counter_.count(*part, probes))
            plan_.skipped.emplace_back(*name, Obstacle::no_room_at_entry);
        ++counted_;
    }

    uint32_t find_padding(uint32_t from) {
        for (size_t i = counted_ - std::min<size_t>(counted_, 2); i <= counted_; ++i) {
            if (const uint32_t hop = queue_[i].second.windows().hop_in_padding(from)) return hop;
        }
        return 0;
    }

    uint32_t borrow_hop(uint32_t from) {
        for (size_t i = 0; i < queue_.size(); ++i) {
            if (const uint32_t hop = i != counted_ ? queue_[i].second.windows().lend_hop(from) : 0) return hop;
        }
        return 0;
    }

    void write_first() {
        CountingWriter(trampolines_, probes_, plan_.formulas, queue_.front().second).write();
        queue_.pop_front();
        --counted_;
    }

    const CodeMap& map_;
    const SourceCounter::Choice& choice_;
    CoveragePlan plan_;
    SourceCounter counter_;
    Trampolines trampolines_;
    std::vector<wire::CountingProbe> probes_;
    std::deque<std::pair<const Part*, FlowProbes>> queue_;
    size_t counted_ = 0;
};

}  // namespace

CoveragePlan plan_coverage(const CodeMap& map, SourceLayout& layout, const SourceCounter::Choice& choice) {
    return CoveragePlanner(map, layout, choice).run();
}

}  // namespace fulcrum::binary
