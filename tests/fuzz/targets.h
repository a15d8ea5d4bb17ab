// The parsers, as a fuzzer sees them. A target may throw Failure, and nothing else may go wrong.
#pragma once

#include <array>
#include <cstring>

#include "support/profiling.h"

namespace fulcrum::testing {

using Input = std::string_view;

struct FuzzTarget {
    const char* name;
    void (*run)(Input input);
    Words (*seeds)();
};

void fuzz_recording(Input input);
Words recording_seeds();
void fuzz_rings(Input input);
Words ring_seeds();
void fuzz_unwind_tables(Input input);
Words unwind_seeds();
void fuzz_line_program(Input input);
Words line_program_seeds();
void fuzz_debug_package(Input input);
Words debug_package_seeds();
void fuzz_planner(Input input);
Words planner_seeds();
void fuzz_settings(Input input);
Words settings_seeds();
void fuzz_config(Input input);
Words config_seeds();
void fuzz_coz(Input input);
Words coz_seeds();

constexpr std::array<FuzzTarget, 9> fuzz_targets = {{{"recording", fuzz_recording, recording_seeds},
                                                     {"rings", fuzz_rings, ring_seeds},
                                                     {"unwind", fuzz_unwind_tables, unwind_seeds},
                                                     {"lines", fuzz_line_program, line_program_seeds},
                                                     {"package", fuzz_debug_package, debug_package_seeds},
                                                     {"planner", fuzz_planner, planner_seeds},
                                                     {"settings", fuzz_settings, settings_seeds},
                                                     {"config", fuzz_config, config_seeds},
                                                     {"coz", fuzz_coz, coz_seeds}}};

// An input that has several parts: each is its kind in a byte, its size in three, and its bytes.
struct InputPart {
    uint8_t kind;
    Input bytes;
};

inline std::vector<InputPart> parts_of(Input input) {
    std::vector<InputPart> parts;
    for (uint32_t head = 0; input.size() >= sizeof head; input.remove_prefix(sizeof head + parts.back().bytes.size())) {
        std::memcpy(&head, input.data(), sizeof head);
        parts.push_back({static_cast<uint8_t>(head), input.substr(sizeof head, head >> 8)});
    }
    return parts;
}

template <class T>
std::string raw_bytes(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline std::string as_part(unsigned kind, const std::string& bytes) {
    return raw_bytes(static_cast<uint32_t>(bytes.size() << 8 | kind)) + bytes;
}

// The path of a file in memory, which holds these bytes until the next call.
std::string file_holding(Input bytes);
// As a report, a page or an export, which its size chooses.
void read_and_present(const std::string& path);

}  // namespace fulcrum::testing
