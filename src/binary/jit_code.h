// The code that a JIT has told of, by address.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.h"

namespace fulcrum::binary {

// Unlike a Place, it owns its texts, since a JIT's code comes and goes.
struct JitPlace {
    std::string function;
    std::string file = {};
    uint32_t first_line = 0;
    uint32_t line = 0;

    bool operator==(const JitPlace&) const = default;
};

// The file of what belongs to the JIT itself.
constexpr const char* built_in_file = "<built-in>";

class JitCode {
public:
    struct Line {
        uint64_t offset;  // It lasts until the next.
        uint32_t number;
    };

    // It takes the place of whatever was there. `file` and `lines` are for a JIT that gives them apart from the name.
    void add(uint64_t start, uint64_t size, std::string_view name, std::string file = {}, std::vector<Line> lines = {});
    void move(uint64_t from, uint64_t to);

    std::optional<JitPlace> place_at(uint64_t address) const;
    // Counts the changes.
    uint64_t version() const { return version_; }

private:
    struct Entry {
        uint64_t size;
        JitPlace place;
        std::vector<Line> lines;
    };

    void put(uint64_t start, Entry entry);

    std::map<uint64_t, Entry> entries_;
    uint64_t version_ = 0;
};

// Anyone can put a file in /tmp, so it must be the user's own, unless that is root.
Descriptor open_file_of_jit(const std::string& path);

}  // namespace fulcrum::binary
