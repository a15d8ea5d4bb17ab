// Flags as the replaced tools take them: bundled, with `=` or spaces, and with any number of values.
#pragma once

#include <span>

#include "compat/settings/settings.h"

namespace fulcrum::compat {

struct Flag {
    const char* spellings;      // "-T --trace", the long one last.
    const char* settings = "";  // Those that take its values. With none, they go under its long name.
};

struct GivenFlag {
    const Flag* flag;  // Null if it is not known.
    std::string typed;
    Words values;
};

// Throws Failure for a value that follows no flag.
std::vector<GivenFlag> parse_flags(const Words& words, std::span<const Flag> known);

// Which value counts when a flag that takes one is given again: the first for rocprof-sys's own parser, and the last
// for the commands that are written in Python.
enum class Repeats : uint8_t { first, last };

// An unknown long flag stands for the setting of its name.
void offer_flags(const std::vector<GivenFlag>& flags, Settings& settings, Repeats counts = Repeats::first);

std::string describe_flags(std::span<const Flag> known);

}  // namespace fulcrum::compat
