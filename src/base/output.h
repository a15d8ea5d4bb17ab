// A file that appears whole or not at all, so that a failure costs nothing that was there before.
#pragma once

#include <string>
#include <string_view>

#include "base/files.h"

namespace fulcrum {

// Where the bytes for a path go. A link is followed, and never replaced.
struct Destination {
    explicit Destination(const std::string& path);

    // To append to it in place. errno says why if it fails.
    Descriptor open_stream() const;

    std::string file;
    bool is_stream = false;  // A pipe, a device, or a descriptor as in /dev/stdout.
};

// A run holds this on its recording, so that no other moves it aside.
void hold_while_writing(const Descriptor& file);
bool is_being_written(const std::string& path);
// Throws Failure if it is.
void check_not_being_written(const std::string& path);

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
    // What `finish` replaces, or "".
    const std::string& target() const { return target_; }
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
