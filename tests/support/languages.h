// The same program in each language, with 60, 30 and 10% of its work in `large`, `medium` and `small`.
#pragma once

#include "support/clusters.h"

namespace fulcrum::testing {

struct Split {
    std::string source;
    std::string prefix;  // Of its functions' names.
    Words command;       // The number of rounds follows. Each takes about 10 ms.
};

inline Split split_in_go() {
    const Path program = fresh_path("split");
    must({"env", "GOCACHE=" + (scratch() / "go").string(), "go", "build", "-ldflags=-s -w", "-o", program,
          source_path("split.go")});
    return {"split.go", "main.", {program}};
}

inline Split split_in_java() {
    const Path classes = fresh_path("classes");
    must({"javac", "-d", classes, source_path("Split.java")});
    return {"Split.java", "Split.", {"java", "-cp", classes, "Split"}};
}

inline Split split_in_node() { return {"split.js", "", {"node", source_path("split.js")}}; }

inline Split split_in_python(const Path& python = "/usr/bin/python3") {
    return {"split.py", "", {python, source_path("split.py")}};
}

// Of a program that runs for long, once it has printed "ready".
inline Report sampled_by_pid(const Words& program, const std::string& seconds) {
    const Command running(program);
    if (!running.wait_for_output("ready")) throw std::runtime_error(program.front() + " did not start");
    const Path recording = fresh_path("attached.fulcrum");
    must({fulcrum_path(), "sample", "-o", recording, "--pid", std::to_string(running.pid()), "--duration", seconds});
    return report({recording});
}

}  // namespace fulcrum::testing
