#pragma once

#include "runtime/trace/writer.h"
#include "unwind/walker.h"

namespace fulcrum::runtime {

// The innermost frames of the calling thread. The caller alone would most often be a line of the standard library.
class CallSite {
public:
    CallSite();

    EventPart part() const { return std::as_bytes(std::span(frames_.data(), depth_)); }

private:
    std::array<wire::Frame, wire::call_site_depth> frames_;
    size_t depth_ = 0;
};

}  // namespace fulcrum::runtime
