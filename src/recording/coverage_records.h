// The records of coverage, under the rules of records.h. Each comes before those that refer to it.
#pragma once

#include <string>
#include <vector>

#include "recording/record.h"

namespace fulcrum::recording {

struct CoverageSettings : Record<35, Stream::events> {
    bool counts = false;  // Or else a tally is 0 or 1.
    FULCRUM_FIELDS(counts)
};

struct CoveredFile : Record<36, Stream::events> {
    Id id = 0;
    std::string path;
    bool has_text = false;
    bool is_newer = false;  // Than the module that was built from it.
    std::string text;
    FULCRUM_FIELDS(id, path, has_text, is_newer, text)
};

struct SourceLine {
    Id file = 0;
    uint32_t line = 0;
    FULCRUM_FIELDS(file, line)
};

// One instance of a function in machine code. Those with the same shape have the same code, in any module.
struct CodeCopy {
    uint64_t shape = 0;
    std::vector<SourceLine> blocks;
    std::vector<SourceLine> branches;
    FULCRUM_FIELDS(shape, blocks, branches)
};

// Tallies are numbered from 0 through all of these records. A function has one for its calls, one for each line, and
// then for each copy one for each block and two for each branch: taken, then not taken.
struct CoveredFunction : Record<37, Stream::events> {
    std::string name;
    std::string module;
    Id file = 0;
    uint32_t line = 0;
    std::vector<SourceLine> lines;
    std::vector<CodeCopy> copies;
    FULCRUM_FIELDS(name, module, file, line, lines, copies)
};

// What to add to tallies. Each step is from the tally before, and the first is from 0.
struct Tallied : Record<38, Stream::events> {
    std::vector<uint64_t> steps;
    std::vector<uint64_t> amounts;
    FULCRUM_FIELDS(steps, amounts)
};

}  // namespace fulcrum::recording
