// What ran and what did not, by file, function, line, block and branch.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace fulcrum::analysis {

struct Share {
    uint64_t covered = 0;
    uint64_t total = 0;

    void add(bool ran) { covered += ran ? 1 : 0, ++total; }
    void operator+=(const Share& other) { covered += other.covered, total += other.total; }
    uint64_t missed() const { return total - covered; }
    double percent() const {
        return total != 0 ? 100.0 * static_cast<double>(covered) / static_cast<double>(total) : 100;
    }
};

// Each of a branch's two ways counts.
struct Shares {
    Share lines;
    Share functions;
    Share branches;
    Share blocks;
};

struct CoveredLine {
    uint32_t file = 0;
    uint32_t line = 0;
    uint64_t count = 0;
};

struct CoveredBranch {
    uint32_t file = 0;
    uint32_t line = 0;
    uint64_t taken = 0;
    uint64_t not_taken = 0;
};

struct CoveredFunction {
    struct Copy {
        std::vector<CoveredLine> blocks;
        std::vector<CoveredBranch> branches;
    };

    std::string name;
    std::string module;
    uint32_t file = 0;
    uint32_t line = 0;
    uint64_t calls = 0;
    std::map<std::pair<uint32_t, uint32_t>, uint64_t> lines = {};  // By file and line.
    std::map<std::array<uint64_t, 3>, Copy> copies = {};           // By shape, and numbers of blocks and branches.
    Shares shares = {};
};

using LineRange = std::pair<uint32_t, uint32_t>;

struct CoveredFile {
    std::string path;
    bool has_text = false;
    bool is_newer = false;
    std::string text = {};

    // These follow from the functions.
    std::map<uint32_t, uint64_t> lines = {};
    std::multimap<uint32_t, CoveredBranch> branches = {};
    std::vector<size_t> functions = {};
    std::set<uint32_t> excluded = {};  // Lines with code that a comment leaves out.
    Shares shares = {};

    bool is_empty() const { return lines.empty() && functions.empty(); }
    // Lines with no code do not part a range.
    std::vector<LineRange> ranges_of(const std::set<uint32_t>& some) const;
    std::vector<LineRange> missed_ranges() const;
};

struct CodeCoverage {
    bool counts = true;  // Or else they are 0 or 1.
    // File 0 has no path, and holds the functions that have no line tables.
    std::vector<CoveredFile> files = {{}};
    std::vector<CoveredFunction> functions;
    Shares shares;

    // Those with anything in them, by path.
    std::vector<const CoveredFile*> sources() const;
    // The folder that they all lie under, with its last slash, or "".
    std::string root() const;
    // Of lines, or where there are none, of functions.
    const Share& headline() const { return shares.lines.total != 0 ? shares.lines : shares.functions; }
};

}  // namespace fulcrum::analysis
