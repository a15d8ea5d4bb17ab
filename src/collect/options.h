// What the user asked a recording command to do.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "wire/tick_source.h"

namespace fulcrum::collect {

enum class Granularity : uint8_t { unspecified, line, function };

struct CausalOptions {
    Granularity by = Granularity::unspecified;
    std::vector<std::string> lines;
    std::vector<std::string> functions;
    std::vector<unsigned> speedups;
    unsigned runs = 1;
};

struct Options {
    std::string output = "profile.fulcrum";
    std::vector<std::string> command;
    int pid = 0;
    Nanos period = 0;
    Nanos delay = 0;
    std::optional<Nanos> duration;
    bool wait_children = false;
    std::optional<wire::TickSource> ticks;  // By default, the best that the machine allows.
    std::optional<CausalOptions> causal;
};

// Shows one short line about work in progress.
using ShowStatus = std::function<void(const std::string&)>;

}  // namespace fulcrum::collect
