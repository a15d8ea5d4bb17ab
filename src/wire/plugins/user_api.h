// The binary interface of rocprof-sys's and Omnitrace's user library, whose headers are in compat/api.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fulcrum::wire::user_api {

enum Status : int { success, no_binding, bad_value, invalid_category, internal };
enum Mode : int { unite, replace, intersect };

struct Annotation {
    enum Type : uintptr_t { none, text, size, int64, uint64, float64, pointer, int32, uint32, float32, int16, uint16 };

    const char* name;
    Type type;
    void* value;  // For text and a pointer, the value itself.
};

struct Callbacks {
    int (*start_trace)();
    int (*stop_trace)();
    int (*start_thread_trace)();
    int (*stop_thread_trace)();
    int (*push_region)(const char*);
    int (*pop_region)(const char*);
    int (*progress)(const char*);
    int (*push_annotated_region)(const char*, Annotation*, size_t);
    int (*pop_annotated_region)(const char*, Annotation*, size_t);
    int (*annotated_progress)(const char*, Annotation*, size_t);
};

using Configure = int (*)(int mode, Callbacks wanted, Callbacks* earlier);

}  // namespace fulcrum::wire::user_api
