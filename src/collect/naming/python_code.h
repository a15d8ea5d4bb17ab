// A Python function as its code object describes it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "binary/place.h"

namespace fulcrum::collect {

struct PythonFunction {
    struct LineRun {
        uint32_t start;  // The index of its first instruction. It lasts until the next.
        uint32_t line;
    };

    // `bytes` is an unwind::PythonCode.
    static std::optional<PythonFunction> parse(std::span<const std::byte> bytes);

    uint32_t line_at(uint32_t instruction) const;
    binary::SourceFunction source() const { return {name, file, first_line}; }

    uint64_t key = 0;
    uint32_t number = 0;  // From 1, in the order in which they were met.
    std::string name;
    std::string file;
    uint32_t first_line = 0;
    std::vector<LineRun> lines = {};  // Never empty.
};

}  // namespace fulcrum::collect
