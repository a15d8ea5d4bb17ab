// /tmp/perf-PID.map, in which a JIT lists its code as lines of "START SIZE name", in hexadecimal.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/files.h"

namespace fulcrum::binary {

class JitMap {
public:
    explicit JitMap(std::string path) : path_(std::move(path)) {}

    void read_new_lines();
    // By the last line that has the address, or "".
    std::string_view name_at(uint64_t address) const;

private:
    struct Entry {
        uint64_t end;
        std::string name;
    };

    void add_line(const std::string& line);

    std::string path_;
    Descriptor file_;
    std::string unfinished_line_;
    std::map<uint64_t, Entry> entries_;
};

}  // namespace fulcrum::binary
