// What the numbers in events stand for. The lists grow as events come, and are common to all the recordings.
// Entry 0 of each list but `threads` stands for none.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "analysis/results/breakdown.h"
#include "analysis/stream/stack_tree.h"

namespace fulcrum::analysis {

struct Symbols {
    struct Function {
        std::string name;
        std::string module;
        uint32_t file = 0;
        uint32_t line = 0;
        uint32_t place = 0;  // Its first line.
    };
    struct Place {
        uint32_t function = 0;
        uint32_t file = 0;
        uint32_t line = 0;
    };
    struct Thread {
        uint32_t pid = 0;
        uint32_t tid = 0;
        std::string name;
        std::string process;
        std::optional<uint32_t> rank;
        bool is_selected = true;  // The filter left out the others, which are here as creators and wakers.

        std::string process_title() const { return rank ? "rank " + std::to_string(*rank) + ": " + process : process; }
    };
    struct File {
        std::string path;
        std::map<uint32_t, std::string> lines = {};
        bool has_changed = false;
    };

    uint32_t function_of(uint32_t stack) const { return places[stacks[stack].place].function; }

    CodePlace code_at(uint32_t place) const {
        return {functions[places[place].function].name, files[places[place].file].path, places[place].line};
    }

    std::vector<Function> functions = {{}};
    std::vector<Place> places = {{}};
    std::vector<File> files = {{}};
    std::vector<Thread> threads;
    std::vector<Site> sites = {{}};
    // Of samples, calls and allocations alike. It starts again after Sink::forget_stacks, which bounds it.
    StackTree stacks;
};

}  // namespace fulcrum::analysis
