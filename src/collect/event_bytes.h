// Reads the runtime's events, from either kind of ring. The program may have written over any of their bytes.
#pragma once

#include <cstring>
#include <string_view>

#include "wire/frame.h"

namespace fulcrum::collect {

// If `raw` is one of `Events`, returns `take(event, the bytes that follow it)`, and otherwise false. A `take` that
// returns nothing counts as true.
template <class... Events, class Raw, class Take>
bool take_as(const Raw& raw, Take take) {
    const auto as = [&](auto event) {
        if (raw.type != event.type || raw.bytes.size() < sizeof event) return false;
        std::memcpy(&event, raw.bytes.data(), sizeof event);
        const std::string_view rest = raw.bytes.substr(sizeof event);
        if constexpr (std::is_void_v<decltype(take(event, rest))>) {
            take(event, rest);
            return true;
        } else {
            return take(event, rest);
        }
    };
    return (as(Events{}) || ...);
}

// Of the frames that follow an event.
inline size_t frame_count(std::string_view frames) { return frames.size() / sizeof(wire::Frame); }

inline wire::Frame frame_in(std::string_view frames, size_t index) {
    wire::Frame frame = {};
    std::memcpy(&frame, &frames[index * sizeof frame], sizeof frame);
    return frame;
}

}  // namespace fulcrum::collect
