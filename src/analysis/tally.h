// What the tables of a trace are made of.
#pragma once

#include <string>
#include <tuple>

#include "wire/basics.h"

namespace fulcrum::analysis {

struct Tally {
    uint64_t count = 0;
    Nanos time = 0;

    void add(Nanos more) { ++count, time += more; }
};

struct CodePlace {
    std::string function;
    std::string file;
    uint32_t line = 0;

    bool operator<(const CodePlace& other) const {
        return std::tie(function, file, line) < std::tie(other.function, other.file, other.line);
    }
};

}  // namespace fulcrum::analysis
