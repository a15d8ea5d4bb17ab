// /tmp/perf-PID.map, in which a JIT lists its code as lines of "START SIZE name", in hexadecimal.
#pragma once

#include "binary/jit_code.h"

namespace fulcrum::binary {

class JitMap {
public:
    explicit JitMap(std::string path) : path_(std::move(path)) {}

    void read_new_lines();
    const JitCode& code() const { return code_; }
    const std::string& path() const { return path_; }

private:
    void add_line(const std::string& line);

    std::string path_;
    Descriptor file_;
    std::string unfinished_line_;
    JitCode code_;
};

}  // namespace fulcrum::binary
