// The commands of rocprof-sys, Omnitrace and Coz, translated into fulcrum's.
#pragma once

#include <functional>

#include "base/text.h"
#include "collect/options.h"

namespace fulcrum::compat {

struct Recording {
    std::string path;
    bool is_rank = false;
};

// Called in the collector, once the recording is whole.
using Recorded = std::function<void(const Recording&)>;

// What a translator needs of the command that it is part of. Each int is an exit status.
struct Host {
    // What fulcrum's own settings ask of a mode.
    std::function<collect::Options(const std::string& mode)> settings_for;
    std::function<int(const collect::Options&, const Recorded&, bool summarises)> record;
    std::function<int(const Words& paths)> report;
    std::function<int(const Words& paths, bool may_open)> view;
    std::function<void(const std::string&)> say;
    std::function<int(const std::string&)> print;
};

Words command_names();
int run(const std::string& name, const Words& words, const Host& host);

}  // namespace fulcrum::compat
