// Spans for calls on files and sockets.
#pragma once

#include "runtime/trace/spans.h"

namespace fulcrum::runtime {

// What the descriptor refers to, or 0. Tells the collector its name the first time, or again if it is `fresh`.
uint64_t file_object(int descriptor, bool fresh = false);

// For a new recording, which has none of the names.
void forget_named_files();

// For a file that could not be opened.
uint64_t path_object(const char* path);

// `judge` turns the call's result into an Outcome.
template <class Call, class Judge>
auto using_file(wire::OperationKind kind, const char* name, int descriptor, Call call, Judge judge) {
    return traces_io() ? spanning(kind, name, file_object(descriptor), call, judge) : call();
}

inline constexpr auto bytes_moved = [](ssize_t result) {
    return Outcome{result < 0, static_cast<uint64_t>(std::max<ssize_t>(result, 0))};
};
inline constexpr auto no_bytes = [](long result) { return Outcome{result < 0}; };

// For a call that makes a descriptor, whose object is not known until it returns.
template <class Call, class Descriptor>
auto opening(const char* name, const char* path, Call call, Descriptor descriptor_of) {
    if (!traces_io()) return call();
    return spanning(wire::OperationKind::file_other, name, 0, call, [=](auto result) {
        const int descriptor = descriptor_of(result);
        return Outcome{descriptor < 0, 0, descriptor < 0 ? path_object(path) : file_object(descriptor, true)};
    });
}

}  // namespace fulcrum::runtime
