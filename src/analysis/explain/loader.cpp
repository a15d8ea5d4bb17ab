#include "analysis/explain/loader.h"

#include "recording/step_block.h"

namespace fulcrum::analysis::explain {

Loader::Family Loader::family_of(StepKind kind) {
    switch (kind) {
        case StepKind::began:
        case StepKind::start: return Family::ticket;
        case StepKind::thread_ended:
        case StepKind::join: return Family::thread;
        case StepKind::lock:
        case StepKind::read_lock:
        case StepKind::unlock: return Family::lock;
        case StepKind::await:
        case StepKind::signal: return Family::condition;
        case StepKind::take:
        case StepKind::post: return Family::semaphore;
        case StepKind::barrier: return Family::barrier;
        case StepKind::futex_wait:
        case StepKind::futex_wake: return Family::futex;
        case StepKind::read:
        case StepKind::write:
        case StepKind::close:
        case StepKind::pair:
        case StepKind::disk: return Family::channel;
        case StepKind::connect:
        case StepKind::accept: return Family::listener;
        case StepKind::team_wait: return Family::team;
        case StepKind::request_began:
        case StepKind::request_ended: return Family::request;
        default: return wire::is_effect(kind) ? Family::effect : Family::nothing;
    }
}

// Only the ranks of a job have objects in common across recordings.
uint32_t Loader::object_of(Family family, uint64_t number) {
    if (family == Family::nothing || number == 0) return 0;
    const std::array<uint64_t, 3> key = {number, static_cast<uint8_t>(family),
                                         family == Family::effect ? 0 : recording_};
    const auto [entry, added] = objects_.try_emplace(hash_bytes(key.data(), sizeof key), graph_.objects.size());
    if (!added) return entry->second;
    graph_.add_object(number);
    const Catalog& catalog = reading_->catalog();
    if (const auto name = catalog.object_names.find(number); name != catalog.object_names.end())
        graph_.objects.back().name = *graph_.names.insert(catalog.names[name->second].text).first;
    return entry->second;
}

uint32_t Loader::site_of(uint32_t number) {
    const auto [entry, added] = sites_.try_emplace(number, graph_.site_codes.size());
    if (added) graph_.site_codes.push_back(0);
    return entry->second;
}

void Loader::begin_recording(const Recording& recording) {
    const Catalog& catalog = recording.catalog();
    const recording::ExplainedRun run = catalog.explained.value_or(recording::ExplainedRun());
    const Placed& placed = recording.placed();
    ++recording_;
    reading_ = &recording;
    first_strand_ = graph_.strands.size();
    strands_.clear();
    began_ = placed.time(std::max(run.began, catalog.trimmed_before));
    is_trimmed_ = catalog.trimmed_before != 0;
    graph_.starts_midway = graph_.starts_midway || run.is_delayed || is_trimmed_;
    graph_.began = std::min(graph_.began, began_);
    graph_.ended = std::max({graph_.ended, began_, placed.time(run.ended)});
    graph_.launched.emplace_back(recording_, placed.pid_for(run.pid));
    for (const uint32_t processor : run.processors) processors_.emplace(catalog.start.clock, processor);
    graph_.processors = std::max<uint32_t>(processors_.size(), 1);
    graph_.codes.add_modules(catalog);
    requests_.clear();
    std::vector<std::string>& names = graph_.request_names;
    for (const std::string& name : run.requests) {
        requests_.push_back(std::ranges::find(names, name) - names.begin());
        if (requests_.back() == names.size()) names.push_back(name);
    }
}

void Loader::sample(const Sample& sample) {
    using recording::Activity;
    std::vector<Tick>& ticks = ticks_[sample.thread];
    if (sample.activity == Activity::ready) return;
    const uint32_t code = graph_.codes.of_stack(sample.stack);
    const bool has_stack = sample.origin.has_callers || sample.origin.root == recording::Label::none;
    const Tick::Kind kind = sample.activity == Activity::blocked_externally        ? Tick::blocked_externally
                            : !sample.is_running()                                 ? Tick::blocked
                            : !has_stack                                           ? Tick::stackless
                            : sample.origin.is_polling || graph_.codes[code].polls ? Tick::polling
                                                                                   : Tick::running;
    ticks.push_back({sample.time, static_cast<float>(sample.weight), code, kind});
}

void Loader::site_stack(const recording::SiteStack& site, uint32_t stack) {
    const uint32_t code = graph_.codes.of_stack(stack);
    const uint32_t index = site_of(site.site);
    if (graph_.site_codes[index] == 0) graph_.site_codes[index] = code;
    if (site.has_time && graph_.site_codes[index] != code) graph_.wait_codes.emplace(std::pair(index, site.time), code);
}

Step Loader::step_of(const recording::StepShape& shape, const recording::StepBlock& block) {
    if (shape.kind == StepKind::device_work) return {.kind = shape.kind};
    const Family family = family_of(shape.kind);
    Step step = {.object = object_of(family, family == Family::team ? block.pid : shape.object),
                 .site = site_of(shape.site),
                 .kind = shape.kind};
    step.other = shape.kind == StepKind::began
                     ? static_cast<uint32_t>(shape.other)
                     : object_of(shape.kind == StepKind::await ? Family::lock : Family::channel, shape.other);
    return step;
}

Strand& Loader::add_strand(const recording::StepBlock& block, uint32_t tid) {
    strands_[block.strand] = graph_.strands.size();
    return graph_.strands.emplace_back(Strand{recording_, reading_->placed().pid_for(block.pid), block.own_pid, tid});
}

// A main thread that began after its others would be taken for an exec.
Nanos Loader::earliest_beginning_of(const Strand& strand) const {
    return began_ + (is_trimmed_ && !strand.is_main() ? 1 : 0);
}

void Loader::make_up_for_dropped_beginning(const recording::StepBlock& block) {
    if (strands_.contains(block.strand) || block.beginning.tid == 0 ||
        (!block.shapes.empty() && block.shapes.front().kind == StepKind::began))
        return;
    Strand& strand = add_strand(block, block.beginning.tid);
    const Nanos time = earliest_beginning_of(strand);
    strand.loose.push_back({.began = time,
                            .ended = time,
                            .other = block.beginning.parent_pid,
                            .amount = strand.tid,
                            .site = site_of(block.beginning.site)});
}

void Loader::steps(const recording::StepBlock& block) {
    if (is_trimmed_) make_up_for_dropped_beginning(block);
    std::vector<Step> shapes;
    shapes.reserve(block.shapes.size());
    for (const recording::StepShape& shape : block.shapes) shapes.push_back(step_of(shape, block));
    auto known = strands_.find(block.strand);
    Strand* strand = known != strands_.end() ? &graph_.strands[known->second] : nullptr;
    const auto ran = [](std::optional<Nanos> time) { return time ? static_cast<float>(*time) : -1; };
    // Past this, a file is damaged.
    constexpr Nanos latest = Nanos{1} << 60;
    recording::for_each_step(block, [&](const recording::DecodedStep& read) {
        Step step = shapes[read.shape];
        const bool begins = step.kind == StepKind::began;
        if (begins != (strand == nullptr) || step.kind > wire::last_recorded_step ||
            std::max(read.began, read.ended) > latest)
            return;
        if (begins) strand = &add_strand(block, read.amount);
        if (step.kind == StepKind::device_work) {
            const auto [first, is_first] = half_told_.try_emplace(block.strand, block.shapes[read.shape]);
            if (is_first) return;
            const recording::StepShape& second = block.shapes[read.shape];
            if (first->second.other <= second.other && second.other < latest)
                add_device_work(first->second, second, read.amount, strands_[block.strand]);
            half_told_.erase(first);
            strand = &graph_.strands[strands_[block.strand]];
            return;
        }
        // Other threads' steps of that time may be gone.
        if (is_trimmed_ && read.ended < began_ && !wire::outlasts_its_time(step.kind, read.flags)) return;
        // What came before --delay had passed takes no time.
        step.began = std::max(read.began, begins ? earliest_beginning_of(*strand) : strand->loose.back().ended);
        step.ended = std::max(read.ended, step.began);
        step.flags = read.flags;
        step.amount = read.amount;
        if (family_of(step.kind) == Family::request)
            step.amount = step.amount - 1 < requests_.size() ? requests_[step.amount - 1] : none;
        step.ran_before = ran(read.ran_by_beginning);
        step.ran_in = ran(read.ran_by_end);
        strand->loose.push_back(step);
    });
}

// A queue is a strand that waits for each launch, works, and announces that it has.
void Loader::add_device_work(const recording::StepShape& begins, const recording::StepShape& ends, uint32_t queue,
                             uint32_t teller) {
    // Above any that Linux gives.
    constexpr uint32_t first_spare_tid = 1 << 30;
    const auto [entry, added] = queues_.try_emplace({graph_.strands[teller].pid, queue}, graph_.strands.size());
    if (added) {
        const Strand& host = graph_.strands[teller];
        const Nanos time = host.loose.front().ended + 1;
        Strand own = {recording_, host.pid, host.own_pid, first_spare_tid + static_cast<uint32_t>(queues_.size())};
        own.is_device = true;
        own.loose.push_back({time, time});
        graph_.strands.push_back(std::move(own));
    }
    const Catalog& catalog = reading_->catalog();
    const uint32_t site = site_of(begins.site);
    if (const auto name = catalog.object_names.find(begins.site);
        graph_.site_codes[site] == 0 && name != catalog.object_names.end())
        graph_.site_codes[site] = graph_.codes.labelled(catalog.names[name->second].text);
    std::deque<Step>& steps = graph_.strands[entry->second].loose;
    const auto add = [&](StepKind kind, Nanos until, uint32_t object) {
        const Nanos from = steps.back().ended;
        steps.push_back({.began = from,
                         .ended = std::max(from, until),
                         .object = object,
                         .site = site,
                         .ran_before = 0,
                         .ran_in = 0,
                         .kind = kind});
    };
    const TimeMap time = reading_->placed().time;
    add(StepKind::receive, time(begins.other), object_of(Family::effect, begins.object));
    add(StepKind::device_work, time(ends.other), 0);
    add(StepKind::announce, 0, object_of(Family::effect, ends.object));
}

void Loader::end_queues() {
    for (const auto& [queue, strand] : std::exchange(queues_, {})) {
        std::deque<Step>& steps = graph_.strands[strand].loose;
        steps.push_back({.began = steps.back().ended, .ended = steps.back().ended, .kind = StepKind::thread_ended});
    }
    half_told_.clear();
}

// A command comes just before the strand that runs it, unless the process had no runtime.
void Loader::add_commands(const Recording& recording) {
    std::map<uint32_t, std::deque<uint32_t>> awaiting;
    for (size_t index = first_strand_; index < graph_.strands.size(); ++index) {
        const Strand& strand = graph_.strands[index];
        if (strand.is_main() && strand.loose.front().object == 0) awaiting[strand.pid].push_back(index);
    }
    for (auto& [pid, strands] : awaiting)
        std::ranges::stable_sort(strands, {},
                                 [&](uint32_t index) { return graph_.strands[index].loose.front().began; });
    for (const recording::Command& command : recording.catalog().commands) {
        const Nanos time = std::max(recording.placed().time(command.time), began_);
        std::deque<uint32_t>& strands = awaiting[command.pid];
        if (is_trimmed_) {
            // Of the programs that a process ran before the cut, only the last is left.
            const bool has_old = !strands.empty() && graph_.strands[strands.front()].loose.front().began == began_;
            if (has_old && time == began_) graph_.strands[strands.front()].command = command.words;
            if (time == began_) continue;
            if (has_old) strands.pop_front();
        }
        if (command.is_opaque) {
            graph_.strands.push_back({recording_, command.pid, command.pid, command.pid, {}, command.words, true});
            graph_.strands.back().loose.push_back({time, time});
        } else if (!strands.empty()) {
            graph_.strands[strands.front()].command = command.words;
            strands.pop_front();
        }
    }
}

void Loader::share_out_ticks() {
    // By pid and tid, and then by beginning. A process without a runtime has one strand for all its threads.
    std::map<std::pair<uint32_t, uint32_t>, std::multimap<Nanos, uint32_t>> by_task;
    for (size_t index = first_strand_; index < graph_.strands.size(); ++index) {
        const Strand& strand = graph_.strands[index];
        by_task[{strand.pid, strand.is_main() ? strand.pid : strand.tid}].emplace(strand.loose.front().began, index);
    }
    for (auto& [thread, ticks] : ticks_) {
        const Symbols::Thread& known = symbols_.threads[thread];
        auto task = by_task.find({known.pid, known.tid});
        const bool is_own = task != by_task.end();
        if (!is_own) task = by_task.find({known.pid, known.pid});
        if (task == by_task.end()) continue;
        for (const Tick& tick : std::exchange(ticks, {})) {
            auto after = task->second.upper_bound(tick.time);
            Strand& strand = graph_.strands[(after != task->second.begin() ? --after : after)->second];
            if (!is_own && !strand.is_opaque) continue;
            strand.ticks.push_back(tick);
            if (is_own && (!strand.thread || tick.kind == Tick::running)) strand.thread = thread;
        }
    }
    ticks_.clear();
    for (Strand& strand : std::span(graph_.strands).subspan(first_strand_))
        std::ranges::stable_sort(strand.ticks, {}, &Tick::time);
}

void Loader::end_recording(const Recording& recording) {
    end_queues();
    add_commands(recording);
    share_out_ticks();
}

}  // namespace fulcrum::analysis::explain
