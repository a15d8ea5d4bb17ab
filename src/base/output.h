// A file that appears whole or not at all, so that a failure costs nothing that was there before.
#pragma once

#include <string>
#include <string_view>

#include "base/files.h"

namespace fulcrum {

class Output {
public:
    // "-" is standard output. That, a pipe and a device are written in place. Everything here throws Failure.
    explicit Output(std::string path);
    ~Output();
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;

    // To append to. `drain` now and then keeps it small.
    std::string& buffer() { return buffer_; }
    void drain() {
        if (buffer_.size() >= 1 << 18) flush();
    }
    void write(std::string_view bytes) {
        buffer_ += bytes;
        drain();
    }

    const std::string& path() const { return path_; }
    // Where the bytes go until `finish`, or "" if they are written in place.
    const std::string& draft_path() const { return draft_; }

    void finish();

private:
    void flush();
    [[noreturn]] void fail() const;

    std::string path_;
    std::string target_;
    std::string draft_;
    Descriptor file_;
    std::string buffer_;
};

}  // namespace fulcrum
