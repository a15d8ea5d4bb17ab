// The field numbers that the export uses, from protos/perfetto/trace in google/perfetto.
#pragma once

#include <cstdint>

namespace fulcrum::present::perfetto {

constexpr uint32_t trace_packet = 1;

namespace packet {
enum : uint8_t {
    timestamp = 8,
    sequence_id = 10,
    track_event = 11,
    interned_data = 12,
    sequence_flags = 13,
    defaults = 59,
    track_descriptor = 60,
    perf_sample = 66
};
enum Flag : uint8_t { clears_state = 1, needs_state = 2 };
}  // namespace packet

namespace event {
enum : uint8_t {
    category_iids = 3,
    debug_annotations = 4,
    type = 9,
    name_iid = 10,
    track_uuid = 11,
    name = 23,
    double_counter_value = 44,
    flow_ids = 47,
    terminating_flow_ids = 48
};
enum Type : uint8_t { begin = 1, end, instant, counter };
}  // namespace event

namespace annotation {
enum : uint8_t { int_value = 4, double_value = 5, string_value = 6, name = 10 };
}

namespace track {
enum : uint8_t { uuid = 1, name = 2, process = 3, thread = 4, parent_uuid = 5, counter = 8 };
}

// Of both a process's descriptor and a thread's.
namespace task {
enum : uint8_t { pid = 1, tid = 2, thread_name = 5, process_name = 6 };
}

namespace interned {
enum : uint8_t {
    event_categories = 1,
    event_names = 2,
    function_names = 5,
    frames = 6,
    callstacks = 7,
    mapping_paths = 17,
    source_paths = 18,
    mappings = 19
};
// In each of their entries.
enum : uint8_t { iid = 1, text = 2, frame_ids = 2, path_string_ids = 7 };
}  // namespace interned

namespace frame {
enum : uint8_t { function_name_id = 2, mapping_id = 3, rel_pc = 4, source_path_iid = 5, line_number = 6 };
}

namespace perf_sample {
enum : uint8_t { pid = 2, tid = 3, callstack_iid = 4 };
}

// The way from a packet's defaults to the name of what the samples count.
namespace defaults {
enum : uint8_t { perf_sample = 12, timebase = 1, counter = 4, name = 10 };
constexpr uint32_t task_clock = 3;
}  // namespace defaults

}  // namespace fulcrum::present::perfetto
