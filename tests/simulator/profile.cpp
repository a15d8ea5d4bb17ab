#include "simulator/profile.h"

#include "collect/causal/pairs.h"

namespace fulcrum::simulator {
namespace {

constexpr uint32_t most_targets = 8;

// Target N is the Nth region, since regions need no binary.
collect::CausalOptions all_targets() {
    collect::CausalOptions options;
    for (uint32_t i = 1; i <= most_targets; ++i) options.regions.push_back(std::to_string(i));
    return options;
}

// What CausalMode does in a real run.
class Collector final : public Profiler {
public:
    Collector(const Hardware& hardware, const Plan& plan)
        : plan_(plan),
          planner_(times_, plan.targets.empty() ? std::vector<unsigned>() : std::vector{plan.percent},
                   !plan.targets.empty()),
          pairs_({*shared_, hardware.processors, progress_, times_, shares_, planner_, last_group_, Machine::start,
                  [this](const recording::Phase& phase) { phases_.push_back(phase); }},
                 hardware.seed) {
        progress_.begin_run(*shared_);
    }

    wire::Causal& shared() override { return *shared_; }
    void count(const wire::Counted& counted, const wire::Targets& targets) override {
        times_.count(counted, tried(targets));
    }
    void count(const wire::Sighted& sighted, const wire::Targets& targets) override {
        shares_.add(sighted.time, sighted.sighting, tried(targets));
    }

    Nanos step(Nanos now) {
        shared_->ledger.renew(now);
        progress_.update(now);
        planner_.set_elapsed(now - Machine::start);
        return std::min(pairs_.step(now, now - Machine::start), now + 20 * millisecond);
    }

    Outcome finish() const {
        Outcome outcome = {{}, planner_.best().value_or(collect::Planner::Best{}).target};
        for (const auto& [target, seen] : times_.all()) {
            if (seen.mostly_waits()) outcome.waits.insert(target);
        }
        std::map<uint32_t, const recording::Phase*> baselines;
        for (const recording::Phase& phase : phases_) {
            if (phase.is_baseline()) outcome.experiments.add_baseline(*(baselines[phase.group] = &phase));
        }
        for (const recording::Phase& phase : phases_) {
            if (!phase.is_baseline() && baselines.contains(phase.group))
                outcome.experiments.add_pair(*baselines[phase.group], phase);
        }
        return outcome;
    }

private:
    std::span<const uint32_t> tried(const wire::Targets& targets) const {
        const bool is_tried =
            plan_.targets.empty() || std::ranges::any_of(plan_.targets, [&](uint32_t id) { return targets.has(id); });
        return is_tried ? targets.all() : std::span<const uint32_t>();
    }

    // Zeros that cost nothing until they are touched, as in the real mapping.
    std::unique_ptr<wire::Causal, void (*)(wire::Causal*)> shared_ = {
        static_cast<wire::Causal*>(
            mmap(nullptr, sizeof(wire::Causal), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
        [](wire::Causal* memory) { munmap(memory, sizeof *memory); }};
    Plan plan_;
    collect::Scope scope_{all_targets()};
    collect::TargetTimes times_{scope_};
    collect::ClassShares shares_;
    collect::ProgressWatch progress_;
    collect::Planner planner_;
    uint32_t last_group_ = 0;
    std::vector<recording::Phase> phases_;
    collect::Pairs pairs_;
};

double pace_alone(const Program& program, const Hardware& hardware, Nanos length) {
    Machine machine(program, hardware, nullptr);
    machine.run_until(Machine::start + length / 4);
    machine.take_pace();
    machine.run_until(Machine::start + length);
    return machine.take_pace();
}

}  // namespace

Outcome profile(const Program& program, const Hardware& hardware, const Plan& plan) {
    Collector collector(hardware, plan);
    Machine machine(program, hardware, &collector);
    for (Nanos now = Machine::start; now < Machine::start + plan.length;) machine.run_until(now = collector.step(now));
    return collector.finish();
}

double true_gain(const Program& program, const Hardware& hardware, uint32_t target, unsigned percent, Nanos length) {
    return 100 *
           (1 - pace_alone(program.faster(target, percent), hardware, length) / pace_alone(program, hardware, length));
}

double true_latency_gain(const Program& program, const Hardware& hardware, uint32_t target, Nanos length) {
    const auto latency_alone = [&](const Program& version) {
        Machine machine(version, hardware, nullptr);
        machine.run_until(Machine::start + length);
        return machine.latency();
    };
    return 100 * (1 - latency_alone(program.faster(target, 50)) / latency_alone(program));
}

}  // namespace fulcrum::simulator
