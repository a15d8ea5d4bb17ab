// An explained run as a graph. docs/explain-method.md says how it is built and used.
#pragma once

#include <deque>
#include <span>

#include "analysis/explain/codes.h"
#include "wire/explain/kinds.h"

namespace fulcrum::analysis::explain {

using wire::StepKind;
namespace step_flag = wire::step_flag;

constexpr uint32_t none = UINT32_MAX;

// A strand that begins later than this was started by something that was not seen.
constexpr Nanos longest_start_up = 100 * millisecond;

// Why a call's time passed, where it did not run.
enum class Wait : uint8_t {
    no_wait,   // Only for a processor.
    linked,    // For another thread, by the rule of its object.
    inferred,  // For another thread, to judge by the timing.
    guessed,   // The same, where that may well be chance.
    outside,
    doubtful,  // A sleep that may be one of many in a loop that looks for another thread's work.
    unknown,
    idle,  // An early part of the wait that follows it.
};

// Beside those of step_flag.
constexpr uint16_t woken_by_exit = 1 << 15;
constexpr uint16_t in_set_up = 1 << 14;  // Of MPI, which sleeps while it waits for its launcher.

struct Step {
    Nanos began = 0;
    Nanos ended = 0;
    Nanos woken = 0;        // When `cause` let it go on.
    uint32_t cause = none;  // A step that came while this one waited.
    uint32_t object = 0;    // In Graph::objects, like `other`. That is a pid in the step that begins a process.
    uint32_t other = 0;
    uint32_t amount = 0;
    uint32_t site = 0;
    // CPU time in the code before it, and in itself. Until that is shared out, the time since the last reading, or -1.
    float ran_before = -1;
    float ran_in = -1;
    uint16_t flags = 0;
    StepKind kind = StepKind::began;
    Wait wait = Wait::no_wait;

    bool has(uint16_t flag) const { return (flags & flag) != 0; }
    Nanos length() const { return ended - began; }
    bool was_woken() const { return cause != none; }
};

struct Tick {
    enum Kind : uint8_t { running, polling, stackless, blocked, blocked_externally };

    Nanos time = 0;
    float weight = 0;
    uint32_t code = 0;
    Kind kind = running;
};

// What one thread did while it ran one program.
struct Strand {
    uint32_t recording = 0;
    uint32_t pid = 0;
    uint32_t own_pid = 0;
    uint32_t tid = 0;                  // As it sees itself.
    std::optional<uint32_t> thread;    // In Symbols.
    std::vector<std::string> command;  // Of one that begins a program.
    bool is_opaque = false;            // It stands for a whole process that had no runtime.
    bool is_device = false;            // It is a queue of one.
    uint32_t image = none;
    std::vector<Tick> ticks;  // In order of time.

    // Its steps, of which the first is its beginning. They move to the graph once they are complete.
    std::deque<Step> loose;
    uint32_t first = 0;
    uint32_t end = 0;

    bool is_main() const { return tid == own_pid; }
};

// A process while it ran one program.
struct Image {
    uint32_t process = 0;
    std::vector<uint32_t> strands;  // The main one first.
};

struct Process {
    uint32_t parent = none;
    std::vector<uint32_t> images;
    uint32_t last_strand = none;  // Whose last step ends it.
    bool was_killed = false;      // By the run.
    Nanos ended = 0;
};

struct Object {
    uint64_t number = 0;
    std::string_view name = {};

    wire::ChannelKind channel() const { return wire::kind_of_channel(number); }
};

struct Graph {
    explicit Graph(const Symbols& symbols) : codes(symbols) {}

    uint32_t strand_of(uint32_t step) const {
        return static_cast<uint32_t>(std::ranges::upper_bound(strands, step, {}, &Strand::first) - strands.begin() - 1);
    }
    uint32_t process_of(uint32_t step) const { return images[strands[strand_of(step)].image].process; }
    uint32_t last_step_of(const Process& process) const { return strands[process.last_strand].end - 1; }
    const Strand& main_of(const Image& image) const { return strands[image.strands.front()]; }
    bool was_launched(const Strand& strand) const {
        return std::ranges::count(launched, std::pair(strand.recording, strand.pid)) != 0;
    }
    uint32_t add_object(uint64_t number = 0) {
        objects.push_back({number});
        return static_cast<uint32_t>(objects.size() - 1);
    }

    Nanos began = UINT64_MAX;
    Nanos ended = 0;
    bool starts_midway = false;  // The program's first steps are missing.
    uint32_t processors = 0;
    uint32_t last_step = none;  // With which the run ends.

    std::vector<Step> steps;  // Strand after strand.
    std::vector<Strand> strands;
    std::vector<Image> images;
    std::vector<Process> processes;
    std::vector<std::pair<uint32_t, uint32_t>> launched;  // Recording and pid.
    std::deque<Object> objects = {{}};
    std::set<std::string> names;
    std::vector<std::string> request_names;

    Codes codes;
    std::vector<uint32_t> site_codes = {0};
    std::multimap<std::pair<uint32_t, Nanos>, uint32_t> wait_codes;  // By the site and the end of a long wait.
};

}  // namespace fulcrum::analysis::explain
