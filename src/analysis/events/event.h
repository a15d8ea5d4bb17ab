// What happened and when, for the timeline and the exports. Numbers are indexes in Symbols.
#pragma once

#include <span>
#include <utility>

#include "analysis/trace/trace.h"

namespace fulcrum::analysis {

// They grow as events come, and are common to all the recordings. Entry 0 of each list but `threads` stands for none.
struct Symbols {
    struct Function {
        std::string name;
        std::string module;
        uint32_t file = 0;
        uint32_t line = 0;
        uint32_t place = 0;  // Its first line.
    };
    struct Place {
        uint32_t function = 0;
        uint32_t file = 0;
        uint32_t line = 0;
    };
    struct Thread {
        uint32_t pid = 0;
        uint32_t tid = 0;
        std::string name;
        std::string process;
        std::optional<uint32_t> rank;

        std::string process_title() const { return rank ? "rank " + std::to_string(*rank) + ": " + process : process; }
    };
    struct File {
        std::string path;
        std::map<uint32_t, std::string> lines = {};
        bool has_changed = false;
    };
    // Callers come before their callees.
    struct Node {
        uint32_t caller = 0;
        uint32_t place = 0;
    };

    std::vector<Function> functions = {{}};
    std::vector<Place> places = {{}};
    std::vector<File> files = {{}};
    std::vector<Thread> threads;
    std::vector<Node> stacks = {{}};

    // Outermost first.
    void places_of(uint32_t stack, std::vector<uint32_t>& found) const {
        found.clear();
        for (; stack != 0; stack = stacks[stack].caller) found.push_back(stacks[stack].place);
        std::ranges::reverse(found);
    }
};

struct Sample {
    uint32_t thread = 0;
    uint32_t stack = 0;
    bool is_running = true;
    Nanos time = 0;
    Nanos weight = 0;
    Nanos spread = 0;  // The stretch before `time` that its weight is a part of.
};

// A call, or a region.
struct Call {
    uint32_t thread = 0;
    uint32_t function = 0;
    uint32_t depth = 0;
    bool is_region = false;
    bool is_new = true;  // And not one that goes on from before, unseen or in another piece.
    Nanos began = 0;
    Nanos ended = 0;
    // Without the profiler's time.
    Nanos total = 0;
    Nanos self = 0;
    std::span<const Annotation> annotations = {};

    // A thread has one lane for its calls and one for its regions.
    uint32_t lane() const { return 2 * thread + (is_region ? 1 : 0); }
};

struct Stretch {
    enum class Kind : uint8_t { wait, hold, io };
    struct Waker {
        uint32_t thread;
        Nanos time;
    };

    Kind kind = Kind::wait;
    wire::Subject subject = wire::Subject::mutex;
    uint32_t thread = 0;
    Nanos began = 0;
    Nanos ended = 0;
    std::string_view object;  // The lock's name or address, the file, or the thread that was joined.
    const CodePlace* site = nullptr;
    std::optional<Waker> waker = {};
    std::string_view call = {};  // Only on files.
    uint64_t bytes = 0;
};

// A counter's value, or a mark.
struct Note {
    uint32_t thread = 0;
    Nanos time = 0;
    std::string_view name;
    std::optional<double> value;
};

struct Message {
    uint32_t from = 0;  // Threads.
    uint32_t to = 0;
    Nanos sent = 0;
    Nanos arrived = 0;
    Nanos waited = 0;  // In the call that received it.
    uint64_t bytes = 0;
    bool is_launch = false;  // Then `to` is a device's queue.
};

// A block of memory that was taken, or given back. The thread and the stack are those that took it.
struct Allocation {
    uint32_t thread = 0;
    Nanos time = 0;
    uint64_t address = 0;
    uint64_t bytes = 0;
    bool is_release = false;
    std::span<const uint32_t> places;  // The innermost few, outermost first.
    const CodePlace* site = nullptr;
};

// It holds until the next of its name.
struct MetricReading {
    std::string_view name;
    Nanos time = 0;
    double value = 0;
};

// Each thread's events of one kind come in order. Every call that is entered is left.
class EventSink {
public:
    virtual ~EventSink() = default;

    virtual void sample(const Sample& /*sample*/) {}
    // Symbols::stacks is about to start again, which is what bounds it.
    virtual void forget_stacks() {}

    // `spent` is the innermost call's own time since the lane's last event.
    virtual void enter(const Call& /*call*/, Nanos /*spent*/) {}
    virtual void leave(const Call& /*call*/, Nanos /*spent*/) {}
    virtual void stretch(const Stretch& /*stretch*/) {}
    virtual void allocation(const Allocation& /*allocation*/) {}
    virtual void note(const Note& /*note*/) {}
    virtual void metric(const MetricReading& /*reading*/) {}
    virtual void message(const Message& /*message*/) {}
};

}  // namespace fulcrum::analysis
