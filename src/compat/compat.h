// The commands of rocprof-sys, Omnitrace and Coz, translated into fulcrum's.
#pragma once

#include <functional>

#include "base/text.h"

namespace fulcrum::compat {

struct Recording {
    std::string path;
    bool is_rank = false;
};

// Called in the collector, once the recording is whole.
using Recorded = std::function<void(const Recording&)>;

// What a translator needs of the command that it is part of. Both `run` and `print` return an exit status.
struct Host {
    std::function<int(const Words& words, const Recorded&)> run;
    std::function<void(const std::string&)> say;
    std::function<int(const std::string&)> print;
};

Words command_names();
int run(const std::string& name, const Words& words, const Host& host);

}  // namespace fulcrum::compat
