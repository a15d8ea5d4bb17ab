// The recordings that these tests share, each made once.
#pragma once

#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {

inline const Profiled& sampled_relay() {
    static const Profiled run = profile({"sample"}, {build("relay.cpp")});
    return run;
}

inline const Traced& traced_relay() {
    static const Traced run = trace({"--locks", "--sample"}, {build("relay.cpp")});
    return run;
}

inline Path stored_causal() { return source_path("../recordings/causal-format-1.fulcrum"); }

inline Result command(const Words& words) { return run(Words{fulcrum_path()} + words); }

inline Path exported(const Path& recording, const std::string& format, const Words& options = {}) {
    Path path = fresh_path("exported");
    must(Words{fulcrum_path(), "export", recording, "--format", format, "-o", path} + options);
    return path;
}

inline std::string query(const Path& database, const std::string& text) {
    return must({"sqlite3", "-bail", database, text});
}

}  // namespace fulcrum::testing
