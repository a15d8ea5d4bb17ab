// The rules of pipes and sockets: a read needs the write that brought its last byte, and a write needs room.
#include "analysis/explain/links/links.h"

namespace fulcrum::analysis::explain {
namespace {

using wire::ChannelKind;

// What it waited for, in the call or in a poll before it, came from outside the run.
void mark_outside(Links& links, uint32_t index) {
    Step& step = links.steps[index];
    // Or from a process or a library whose calls are not seen.
    const ChannelKind kind = links.graph.objects[step.object].channel();
    if ((kind == ChannelKind::event && step.kind == StepKind::read) ||
        (kind == ChannelKind::pipe && links.has_opaque_process))
        return;
    if (step.wait == Wait::no_wait && step.has(step_flag::blocked)) step.wait = Wait::outside;
    const uint32_t poll = links.poll_before(index);
    if (poll == none || links.steps[poll].wait != Wait::no_wait || !links.steps[poll].has(step_flag::blocked)) return;
    links.steps[poll].wait = Wait::outside;
    links.steps[poll].other = step.object;
}

// The totals of the bytes that `gives` moved, from 0.
std::vector<uint64_t> totals_of(const Links& links, const Counter& counter) {
    std::vector<uint64_t> totals = {0};
    totals.reserve(counter.gives.size() + 1);
    for (const Give& give : counter.gives) totals.push_back(totals.back() + links.steps[give.step].amount);
    return totals;
}

uint32_t count_reaching(const std::vector<uint64_t>& totals, uint64_t bytes) {
    return static_cast<uint32_t>(std::ranges::lower_bound(totals, bytes) - totals.begin());
}

class Stream {
public:
    Stream(Links& links, StepList written, StepList read)
        : links_(links),
          graph_(links.graph),
          steps_(links.steps),
          written_(written),
          reads_(links.select(read, StepKind::read)),
          kind_(graph_.objects[steps_[read.front()].object].channel()) {}

    void link(const std::set<uint32_t>& job_runners) {
        if (reads_.empty()) return;
        writes_ = links_.counter_of(written_, StepKind::write);
        const std::vector<uint64_t> written = totals_of(links_, writes_);
        std::set<uint32_t> writers;
        for (const Give& give : writes_.gives) writers.insert(graph_.strand_of(give.step));
        find_closes(writers);
        // A job's output does not decide when the next job starts. make's tokens, which it writes too, do.
        const uint32_t reader = graph_.strand_of(reads_.front());
        readings_ = job_runners.contains(reader) && !writers.contains(reader) ? Readings::strict : Readings::both;
        uint64_t taken = 0;
        for (const uint32_t index : reads_) {
            const Step& step = steps_[index];
            if (step.amount == 0 && !step.has(step_flag::unfinished)) {
                link_end(index);
            } else if (writes_.gives.empty()) {
                mark_outside(links_, index);
            } else {
                // It was empty then, whatever has been moved behind the wrappers' backs.
                const uint32_t before = step.has(step_flag::blocked) ? writes_.given_by(step.began) : 0;
                if (before != 0 && steps_[writes_.gives[before - 1].step].ended <= step.began && is_only_reader())
                    taken = written[before];
                taken = std::min(taken + step.amount, written[writes_.given_by(step.ended)]);
                links_.need_after_poll(
                    index, writes_,
                    kind_ == ChannelKind::event ? writes_.given_by(step.ended) : count_reaching(written, taken),
                    readings_);
            }
        }
        if (writes_.gives.empty() || kind_ == ChannelKind::event) return;
        links_.pool_if_shared(reads_, writes_);
        link_room(written);
    }

private:
    bool is_only_reader() {
        if (!is_only_reader_) {
            const auto [least, most] = std::ranges::minmax(reads_);
            is_only_reader_ = graph_.strand_of(least) == graph_.strand_of(most);
        }
        return *is_only_reader_;
    }

    void find_closes(const std::set<uint32_t>& writers) {
        for (const uint32_t index : written_) {
            if (steps_[index].kind == StepKind::close) closes_.gives.push_back(links_.give_at(index));
        }
        for (const uint32_t strand : writers) {
            const Process& process = graph_.processes[graph_.images[graph_.strands[strand].image].process];
            if (!process.was_killed) closes_.gives.push_back(links_.give_after(graph_.last_step_of(process)));
        }
        std::ranges::sort(closes_.gives, {}, &Give::time);
    }

    // The end of the stream comes when its last writer closes it, or exits.
    void link_end(uint32_t index) {
        links_.need(index, writes_, UINT32_MAX, readings_);
        const uint32_t count = closes_.given_by(steps_[index].ended);
        if (count == 0) return;
        links_.need_after_poll(index, links_.counter({closes_.gives[count - 1]}, readings_), 1, readings_);
    }

    void link_room(const std::vector<uint64_t>& written) {
        // Linux's defaults. A stream that was seen to hold more is larger.
        uint64_t capacity = kind_ == ChannelKind::pipe ? 64 << 10 : kind_ == ChannelKind::socket ? 208 << 10 : 2 << 20;
        const bool has_filled = std::ranges::any_of(writes_.gives, [&](const Give& give) {
            const uint32_t poll = steps_[give.step - 1].kind == StepKind::poll ? give.step - 1 : give.step;
            return steps_[give.step].has(step_flag::blocked) || steps_[poll].has(step_flag::blocked);
        });
        if (written.back() <= capacity && !has_filled) return;
        // Where no writer has waited, it is enough to know the room to a page.
        const uint64_t grain = has_filled || !is_only_reader() ? 1 : least_page_size;
        const auto freed_at = [&](uint32_t index) { return std::max(steps_[index].began, steps_[index].woken); };
        std::vector<uint32_t> order = reads_;
        if (!std::ranges::is_sorted(order, {}, freed_at)) std::ranges::stable_sort(order, {}, freed_at);
        std::vector<Give> gives;
        std::vector<uint64_t> read = {0};
        uint64_t total = 0;
        for (const uint32_t index : order) {
            if ((total += steps_[index].amount) < read.back() + grain) continue;
            gives.push_back({freed_at(index), index, Phase::taken});
            read.push_back(total);
        }
        const Counter room = links_.counter(std::move(gives), readings_);
        for (size_t i = 0; i < writes_.gives.size(); ++i)
            capacity = std::max(
                capacity, saturating_sub(written[i + 1], read[room.given_by(steps_[writes_.gives[i].step].ended)]));
        uint32_t needed = 0;
        for (size_t i = 0; i < writes_.gives.size(); ++i) {
            const uint32_t index = writes_.gives[i].step;
            const Step& step = steps_[index];
            uint32_t count = count_reaching(read, saturating_sub(written[i + 1], capacity));
            if (step.has(step_flag::blocked)) count = std::max(count, room.given_by(step.began) + 1);
            if (count > needed || step.has(step_flag::blocked) || (has_filled && links_.poll_before(index) != none))
                links_.need_after_poll(index, room, count, readings_);
            needed = count;
        }
    }

    Links& links_;
    const Graph& graph_;
    const std::vector<Step>& steps_;
    StepList written_;
    std::vector<uint32_t> reads_;
    ChannelKind kind_;
    Readings readings_ = Readings::both;
    Counter writes_;
    Counter closes_;
    std::optional<bool> is_only_reader_;
};

}  // namespace

// Connections are accepted in the order in which they were made.
void link_listener(Links& links, StepList list, std::unordered_map<uint32_t, uint32_t>& peers) {
    const std::vector<uint32_t> accepts = links.select(list, StepKind::accept);
    const Counter connects = links.counter_of(list, StepKind::connect);
    uint32_t count = 0;
    for (const uint32_t index : accepts) {
        const Step& step = links.steps[index];
        if (count >= connects.given_by(step.ended) || step.has(step_flag::unfinished)) {
            mark_outside(links, index);
            continue;
        }
        const uint32_t client = links.steps[connects.gives[count].step].other;
        peers[client] = step.other;
        peers[step.other] = client;
        links.need_after_poll(index, connects, ++count);
    }
    links.pool_if_shared(accepts, connects);
    for (const Give& give : connects.gives) mark_outside(links, give.step);
}

void link_stream(Links& links, StepList written, StepList read, const std::set<uint32_t>& job_runners) {
    Stream(links, written, read).link(job_runners);
}

void link_unread_stream(Links& links, StepList written) {
    for (const uint32_t index : links.select(written, StepKind::write)) {
        if (links.steps[index].has(step_flag::blocked)) mark_outside(links, index);
    }
}

}  // namespace fulcrum::analysis::explain
