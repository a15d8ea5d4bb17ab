#include "analysis/explain/exhibit.h"

#include "analysis/explain/critical_path.h"

namespace fulcrum::analysis::explain {
namespace {

const char* name_of_wait(StepKind kind) {
    switch (kind) {
        case StepKind::lock:
        case StepKind::read_lock: return "lock";
        case StepKind::await: return "condition";
        case StepKind::take: return "semaphore";
        case StepKind::barrier: return "barrier";
        case StepKind::futex_wait: return "futex";
        case StepKind::join: return "join";
        case StepKind::reap:
        case StepKind::shell: return "wait for a child";
        case StepKind::read: return "read";
        case StepKind::write: return "write";
        case StepKind::connect: return "connect";
        case StepKind::accept: return "accept";
        case StepKind::poll: return "poll";
        case StepKind::team_wait: return "wait for the team";
        case StepKind::spin: return "spin";
        default: return "wait";
    }
}

// 0 for a step that is no wait to show.
Nanos shown_length(const Step& step) {
    const bool has_waited = step.was_woken() || step.wait == Wait::outside || step.wait == Wait::doubtful;
    return has_waited && step.kind != StepKind::began ? step.length() : 0;
}

Nanos shortest_to_keep(const Graph& graph) {
    constexpr size_t most_waits = 300'000;
    std::vector<Nanos> lengths;
    for (const Strand& strand : graph.strands) {
        for (uint32_t index = strand.first; strand.thread && index < strand.end; ++index) {
            if (const Nanos length = shown_length(graph.steps[index])) lengths.push_back(length);
        }
    }
    if (lengths.size() <= most_waits) return 0;
    std::ranges::nth_element(lengths, lengths.begin() + most_waits, std::greater());
    return lengths[most_waits] + 1;
}

}  // namespace

Exhibit::Exhibit(const Graph& graph, const Mixes& mixes)
    : codes(graph.codes.all()), shortest_wait(shortest_to_keep(graph)) {
    std::map<std::string_view, uint32_t> numbers;
    const auto number_of = [&](std::string_view object) {
        const auto [entry, added] = numbers.try_emplace(object, objects.size());
        if (added) objects.emplace_back(object);
        return entry->second;
    };
    const auto code_of = [&](uint32_t step) {
        return std::ranges::max(mixes.parts(mixes.in_call(step)), {}, &Mixes::Part::share).code;
    };
    for (const Strand& strand : graph.strands) {
        for (uint32_t index = strand.first; strand.thread && index < strand.end; ++index) {
            const Step& step = graph.steps[index];
            if (shown_length(step) < std::max<Nanos>(shortest_wait, 1)) continue;
            Wait wait = {*strand.thread, {}, step.began, step.woken, step.ended, "wait for", 0, code_of(index)};
            if (!step.was_woken()) {
                wait.object = number_of(outside_cause(graph, step));
            } else if (const Strand& other = graph.strands[graph.strand_of(step.cause)]; other.is_device) {
                wait.object = number_of("a device");
            } else {
                wait.waker = other.thread;
                wait.wakers_code = code_of(step.cause);
                wait.call = name_of_wait(step.kind);
                wait.object = number_of(graph.objects[step.object].name);
            }
            waits.push_back(wait);
        }
    }
}

void Exhibit::keep_if_small(Model model, const Graph& graph, const Mixes& mixes, const WhatIfs::Baseline& baseline) {
    // About 20 MB of a page.
    constexpr size_t most_ops = 3'000'000;
    if (model.ops.size() + mixes.size() > most_ops) return;
    Replayable& kept = replayable.emplace(Replayable{std::move(model), {}, {}, baseline});
    for (const Strand& strand : graph.strands) {
        const std::string program = strand.command.empty() ? "process" : strand.command.front();
        kept.lanes.push_back({strand.thread, strand.is_device ? "device" : program + " " + std::to_string(strand.pid)});
    }
    for (uint32_t mix = 0; mix < mixes.size(); ++mix)
        kept.mixes.push_back({{mixes.parts(mix).begin(), mixes.parts(mix).end()}, mixes.samples(mix)});
}

}  // namespace fulcrum::analysis::explain
