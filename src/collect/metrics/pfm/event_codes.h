// Perf events by name. libpfm has its own copy of the kernel's header, so no other source may share a unit with it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fulcrum::collect {

struct EventCode {
    std::string name;
    uint32_t type = 0;
    uint64_t config = 0;
    uint64_t config1 = 0;
    uint64_t config2 = 0;
    uint64_t period = 0;  // 0 unless the name has one.
    bool is_frequency = false;
    bool in_user_mode = true;
    bool in_kernel = true;
};

// Throws Failure.
EventCode event_called(const std::string& name);

// The processor's own tables of events, each with how many it has.
std::vector<std::string> event_tables();

}  // namespace fulcrum::collect
