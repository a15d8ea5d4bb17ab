#include "analysis/explain/segments.h"

#include <cmath>

namespace fulcrum::analysis::explain {
namespace {

// Divides the CPU time between two readings of a thread's clock.
class Sharer {
public:
    // Those that are surest to have run come first.
    enum Claim : uint8_t { brief_code, brief_call, long_stretch, wait, claims };

    void add(float& ran, Nanos length, Claim claim) {
        const float reading = std::exchange(ran, static_cast<float>(length));
        pieces_.emplace_back(&ran, claim);
        totals_[claim] += static_cast<double>(length);
        if (reading >= 0) share(reading);
    }

    void share(double time) {
        std::array<double, claims> shares = {};
        for (size_t claim = 0; claim < claims; ++claim) {
            const double taken = std::min(time, totals_[claim]);
            shares[claim] = totals_[claim] > 0 ? taken / totals_[claim] : 0;
            time -= taken;
        }
        for (const auto& [ran, claim] : pieces_) *ran = static_cast<float>(*ran * shares[claim]);
        pieces_.clear();
        totals_ = {};
    }

    double claimed(Claim claim) const { return totals_[claim]; }

private:
    std::vector<std::pair<float*, Claim>> pieces_;
    std::array<double, claims> totals_ = {};
};

void share_processor_time(Graph& graph, const Strand& strand) {
    Sharer sharer;
    Step& first = graph.steps[strand.first];
    first.ran_in = std::clamp<float>(first.ran_in, 0, static_cast<float>(first.length()));
    Nanos last_reading = first.ended;
    for (uint32_t index = strand.first + 1; index < strand.end; ++index) {
        Step& step = graph.steps[index];
        if (step.ran_before >= 0 || step.ran_in >= 0) last_reading = step.ran_in >= 0 ? step.ended : step.began;
        const Nanos code = step.began - graph.steps[index - 1].ended;
        sharer.add(step.ran_before, code, code < wire::long_stretch ? Sharer::brief_code : Sharer::long_stretch);
        const bool waits = (step.wait != Wait::no_wait || step.has(step_flag::blocked)) && !step.has(step_flag::spins);
        sharer.add(step.ran_in, step.length(),
                   waits                                ? Sharer::wait
                   : step.length() < wire::long_stretch ? Sharer::brief_call
                                                        : Sharer::long_stretch);
    }
    // After the last reading there are only samples to go by. A process that has none is taken to have run.
    double sampled = 0;
    for (const Tick& tick : strand.ticks)
        sampled += tick.time > last_reading && tick.kind < Tick::blocked ? tick.weight : 0;
    const double unsure = sharer.claimed(Sharer::long_stretch);
    const bool has_run = sampled > unsure * 0.8 - 10.0 * millisecond || (strand.is_opaque && sampled == 0);
    sharer.share(sharer.claimed(Sharer::brief_code) + sharer.claimed(Sharer::brief_call) +
                 (has_run ? unsure : sampled));
    if (!has_run && graph.steps[strand.end - 1].kind == StepKind::cut)
        graph.steps[strand.end - 1].flags |= step_flag::blocked_before;
}

}  // namespace

Segments::Segments(Graph& graph, const Mixes& mixes) : graph_(graph), mixes_(mixes) {
    for (const Strand& strand : graph.strands) share_processor_time(graph, strand);
    count_demand();
}

Segment Segments::before(uint32_t index) const {
    const Step& step = graph_.steps[index];
    const Step& previous = graph_.steps[index - 1];
    Segment segment = {previous.ended, step.began};
    const auto length = static_cast<double>(segment.to - segment.from);
    segment.running = std::min<double>(step.ran_before, length);
    segment.mix = segment.wait_mix = mixes_.before(index);
    // After a vfork, which no wrapper sees, the parent stands still until the child has begun its exec.
    const bool is_at_vfork = (step.kind == StepKind::spawn && step.length() == 0) ||
                             (previous.kind == StepKind::spawn && previous.length() == 0);
    if (!step.has(step_flag::blocked_before) || (is_at_vfork && length - segment.running < 20.0 * millisecond)) {
        segment.ready = length - segment.running;
        if (is_at_vfork) segment.errand = Codes::start_up;
        return segment;
    }
    const Tick* seen = mixes_.blocked_before(index);
    segment.waiting = length - segment.running;
    segment.wait = step.has(step_flag::disk_before) || (seen != nullptr && seen->kind == Tick::blocked_externally)
                       ? Wait::outside
                       : Wait::unknown;
    if (seen != nullptr) segment.wait_mix = seen->code;
    return segment;
}

Segment Segments::in_call(uint32_t index) const {
    const Step& step = graph_.steps[index];
    Segment segment = {step.was_woken() ? step.woken : step.began, step.ended};
    const auto length = static_cast<double>(segment.to - segment.from);
    segment.mix = segment.wait_mix = mixes_.in_call(index);
    segment.wait = step.wait;
    const bool waits = step.wait >= Wait::outside;
    if (step.has(step_flag::spins)) {
        segment.running = waits || step.length() == 0 ? 0 : step.ran_in * length / static_cast<double>(step.length());
    } else {
        segment.running = step.ran_in;
    }
    segment.running = std::min(segment.running, length);
    (waits ? segment.waiting : segment.ready) = length - segment.running;
    if (step.kind == StepKind::device_work || step.kind == StepKind::joining_run) segment.errand = segment.mix;
    if (step.kind == StepKind::receive && step.length() != 0) segment.errand = Codes::launch;
    const bool follows_exit = (step.kind == StepKind::reap && step.wait == Wait::linked) || step.has(woken_by_exit);
    if (follows_exit) segment.errand = Codes::exit;
    const bool starts_process = step.kind == StepKind::began && (step.other != 0 || step.amount == 0);
    if (!follows_exit && (starts_process || step.kind == StepKind::spawn || step.kind == StepKind::shell))
        segment.errand = Codes::start_up;
    return segment;
}

void Segments::count_demand() {
    constexpr Nanos most_bins = 1 << 20;
    const Nanos whole = graph_.ended - graph_.began;
    bin_ = std::max(20 * microsecond, whole / most_bins + 1);
    const size_t bins = whole / bin_ + 2;
    // In threads. Each bin has the change from the one before.
    struct Demand {
        double wanting = 0;
        double running = 0;
    };
    std::vector<Demand> changes(bins + 1);
    const auto change = [&](Nanos time, double wanting, double running) {
        const Nanos since = std::clamp(time, graph_.began, graph_.ended) - graph_.began;
        const double late = static_cast<double>(since % bin_) / static_cast<double>(bin_);
        for (const auto& [bin, part] : {std::pair(since / bin_, 1 - late), {since / bin_ + 1, late}}) {
            changes[bin].wanting += wanting * part;
            changes[bin].running += running * part;
        }
    };
    const auto add = [&](const Segment& segment) {
        if (segment.to == segment.from) return;
        const auto length = static_cast<double>(segment.to - segment.from);
        const double wanting = (segment.running + (segment.wants_processor() ? segment.ready : 0)) / length;
        change(segment.from, wanting, segment.running / length);
        change(segment.to, -wanting, -segment.running / length);
    };
    for (const Strand& strand : graph_.strands) {
        for (uint32_t index = strand.first; index < strand.end; ++index) {
            const Step& step = graph_.steps[index];
            if (index != strand.first) add(before(index));
            // A library's wait spins at first and may then sleep.
            const bool has_spun = step.has(step_flag::spins) && step.ran_in > static_cast<float>(step.length()) / 4;
            add(has_spun
                    ? Segment{step.began, step.ended, step.ran_in, static_cast<double>(step.length()) - step.ran_in}
                    : in_call(index));
        }
    }
    crowded_ = busy_ = {0};
    Demand now;
    double got_while_crowded = 0;
    for (size_t bin = 0; bin < bins; ++bin) {
        now = {now.wanting + changes[bin].wanting, now.running + changes[bin].running};
        const double crowded = static_cast<double>(bin_) * std::clamp(now.wanting - graph_.processors, 0.0, 1.0);
        most_at_once_ = std::max(most_at_once_, static_cast<uint32_t>(std::lround(std::max(now.wanting, 0.0))));
        got_while_crowded += crowded * now.running;
        crowded_.push_back(crowded_.back() + crowded);
        busy_.push_back(busy_.back() +
                        static_cast<double>(bin_) * std::clamp<double>(now.wanting, 0, graph_.processors));
    }
    // A few moments of crowding say little.
    const double prior = static_cast<double>(whole) / 100;
    supply_ = std::clamp((got_while_crowded / graph_.processors + prior) / (crowded_.back() + prior + 1), 0.01, 1.0);
}

double Segments::total_at(const std::vector<double>& totals, Nanos time) const {
    const Nanos since = std::clamp(time, graph_.began, graph_.ended) - graph_.began;
    const size_t bin = since / bin_;
    return std::lerp(totals[bin], totals[bin + 1], static_cast<double>(since - bin * bin_) / static_cast<double>(bin_));
}

}  // namespace fulcrum::analysis::explain
