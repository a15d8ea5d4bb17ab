#include "present/export/region_times.h"

#include <algorithm>
#include <set>

#include "analysis/stream/stream.h"

namespace fulcrum::present {
namespace {

class NamedRegions final : public analysis::Sink {
public:
    explicit NamedRegions(const Words& names) : unmet(names.begin(), names.end()), wanted_(unmet) {}

    analysis::Events begin_recording(const analysis::Recording& /*recording*/) override {
        return {analysis::Event::regions};
    }
    void leave(const analysis::Call& call) override {
        const std::string& name = symbols.functions[call.function].name;
        if (!wanted_.contains(name)) return;
        unmet.erase(name);
        by_pid[symbols.threads[call.thread].pid].push_back({call.began, call.ended});
    }

    analysis::Symbols symbols;
    std::map<uint32_t, std::vector<RegionTimes::Stretch>> by_pid;
    std::set<std::string> unmet;

private:
    std::set<std::string> wanted_;
};

}  // namespace

RegionTimes::RegionTimes(const analysis::Request& request, const Words& names) {
    NamedRegions found(names);
    analysis::read_recordings(request, found.symbols, {&found});
    unmet_.assign(found.unmet.begin(), found.unmet.end());
    for (auto& [pid, stretches] : found.by_pid) {
        std::ranges::sort(stretches, {}, &Stretch::from);
        std::vector<Stretch>& joined = by_pid_[pid];
        for (const Stretch& one : stretches) {
            if (joined.empty() || one.from > joined.back().to) joined.push_back(one);
            joined.back().to = std::max(joined.back().to, one.to);
        }
    }
}

std::span<const RegionTimes::Stretch> RegionTimes::meeting(uint32_t pid, Stretch wanted) const {
    const auto found = by_pid_.find(pid);
    if (found == by_pid_.end()) return {};
    return {std::ranges::lower_bound(found->second, wanted.from, {}, &Stretch::to),
            std::ranges::upper_bound(found->second, wanted.to, {}, &Stretch::from)};
}

bool RegionTimes::any_has(Nanos time) const {
    return std::ranges::any_of(by_pid_, [&](const auto& process) { return has(process.first, time); });
}

}  // namespace fulcrum::present
