// Reading what `fulcrum report --json` says of a trace.
#pragma once

#include <map>

#include "support/profiling.h"

namespace fulcrum::testing {

// A JSON object, flattened: "slowest/0/tid". Asking for what is not there throws, and so does a number that is null.
struct Fields {
    std::map<std::string, std::string> values;

    bool has(const std::string& key) const;
    std::string text(const std::string& key) const;
    double operator[](const std::string& key) const;

    std::vector<Fields> list(const std::string& key) const;
    // The first item of a list whose `field` is `value`.
    Fields find(const std::string& key, const std::string& field, const std::string& value) const;
    bool has_item(const std::string& key, const std::string& field, const std::string& value) const;
};

Fields fields_of(const std::string& json);

struct TraceReport : Fields {
    Fields function(const std::string& name) const { return find("functions", "name", name); }
    Fields region(const std::string& name) const { return find("regions", "name", name); }
    bool has_function(const std::string& name) const { return has_item("functions", "name", name); }
    bool has_region(const std::string& name) const { return has_item("regions", "name", name); }
    std::string warnings() const;

    // The calls of each path, as "a b c", counting only free functions of the namespace `t`, whose prefix is left out.
    std::map<std::string, double> paths() const;
};

TraceReport trace_report(const Words& recordings);

struct Traced : Result, TraceReport {
    Path recording;
};

Traced trace(const Words& options, const Words& program, const Words& launcher = {});

// Both compilers, without and with optimisation.
std::vector<Words> usual_builds();

}  // namespace fulcrum::testing
