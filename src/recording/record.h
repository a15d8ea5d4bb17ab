// What every kind of record is made of.
#pragma once

#include <string>
#include <vector>

#include "wire/basics.h"

// Templates, so that only the few files that encode or decode pay to compile them.
#define FULCRUM_FIELDS(...)                                       \
    auto with_fields(auto action) { return action(__VA_ARGS__); } \
    auto with_fields(auto action) const { return action(__VA_ARGS__); }

namespace fulcrum::recording {

using Id = uint32_t;

// Definitions are few and may come after the events that use them, so a reader takes them in a pass of their own.
enum class Stream : uint8_t { definitions = 1, events = 2, trace = 3, messages = 4, metrics = 5 };

template <unsigned Number, Stream InStream = Stream::definitions>
struct Record {
    static constexpr unsigned number = Number;
    static constexpr Stream stream = InStream;
};

struct Place {
    Id function = 0;
    Id file = 0;
    uint32_t line = 0;
    FULCRUM_FIELDS(function, file, line)
};

}  // namespace fulcrum::recording
