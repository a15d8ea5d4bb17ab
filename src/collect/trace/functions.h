// The functions that have probes, by the ids that the probes carry, and which of them cost more than they tell.
#pragma once

#include "collect/recorder.h"
#include "wire/trace/ring.h"

namespace fulcrum::collect {

class TracedFunctions {
public:
    struct Function {
        recording::Id frame = 0;  // 0 until its first call.
        bool throttled = false;
        uint32_t calls = 0;  // Since it was last judged.
        Nanos time = 0;
        Nanos judged_at = 0;
    };

    TracedFunctions(Recorder& recorder, wire::TraceControl& control, bool throttles)
        : recorder_(recorder), control_(control), throttles_(throttles) {}

    uint32_t next_id() const { return static_cast<uint32_t>(functions_.size()); }
    void add_code(const Module& module, binary::AddressRange range, bool is_part);
    void add_import(const char* symbol);

    // Null for an id that means nothing, or whose calls are no longer wanted.
    Function* wanted(uint32_t id) {
        if (id >= functions_.size() || functions_[id].throttled) return nullptr;
        if (functions_[id].frame == 0) define(id);
        return &functions_[id];
    }
    bool is_throttled(uint32_t id) const { return id != 0 && functions_[id].throttled; }

    // Returns whether this call has got the function throttled.
    bool count(uint32_t id, Nanos duration, Nanos now) {
        Function& function = functions_[id];
        function.time += duration;
        return ++function.calls == calls_to_judge && judge(id, now);
    }

    // For a loop that does the work of `wanted` and `count` itself, and leaves first calls and judging to them.
    std::span<Function> table() { return functions_; }
    static constexpr uint32_t calls_to_judge = 1000;

    // How much of the stack the function is known to take.
    uint64_t frame_size(uint32_t id) const;

private:
    struct Origin {
        const Module* module = nullptr;
        binary::AddressRange range;
        recording::CallableKind kind = recording::CallableKind::function;
        std::string symbol;
    };

    void define(uint32_t id);
    bool judge(uint32_t id, Nanos now);

    Recorder& recorder_;
    wire::TraceControl& control_;
    bool throttles_;
    uint32_t throttled_count_ = 0;
    // Id 0 is no function.
    std::vector<Function> functions_ = {{0, true}};
    std::vector<Origin> origins_ = {{}};
    std::map<const Module*, wire::Category> categories_;
};

}  // namespace fulcrum::collect
