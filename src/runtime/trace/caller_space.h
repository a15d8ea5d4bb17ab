// The process as a walk sees it whose frames keep their addresses, for a reader who knows the modules.
#pragma once

#include <dlfcn.h>

#include "runtime/live_space.h"
#include "runtime/trace/writer.h"

namespace fulcrum::runtime {

class CallerSpace final : public ProbedSpace {
public:
    // `key` must be new whenever a module may have been unloaded.
    CallerSpace(uint64_t stack_pointer, uint64_t key) : key_(key) {
        if (tracing.stack.holds(stack_pointer))
            window_ = {reinterpret_cast<const uint8_t*>(stack_pointer), tracing.stack.high - stack_pointer,
                       stack_pointer};
    }

    unwind::Code locate(uint64_t address) override {
        dl_find_object found;
        if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return {};
        const auto start = reinterpret_cast<uint64_t>(found.dlfo_map_start);
        return {1, key_, 0, start, reinterpret_cast<uint64_t>(found.dlfo_map_end) - start};
    }

    std::optional<unwind::FrameEntry> find_entry(const unwind::Code& /*code*/, uint64_t address) override {
        dl_find_object found;
        if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return std::nullopt;
        return entry_in_memory(reinterpret_cast<uint64_t>(found.dlfo_eh_frame), 0, address);
    }

private:
    uint64_t key_;
};

}  // namespace fulcrum::runtime
