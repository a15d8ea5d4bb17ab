// A program that runs until it is told to end, for fulcrum to attach to.
#pragma once

#include "support/tracing.h"

namespace fulcrum::testing {

inline Path service_program() { return build_steady("service.cpp", {"g++", "-std=c++20", "-O2", "-g"}); }

class Service {
public:
    // The name of a file is added to `words`, which ends the program by being there.
    explicit Service(const Words& words) : command_(words + Words{stop_}) {
        if (!command_.wait_for_output("ready")) throw std::runtime_error(words.front() + " did not start");
    }

    int pid() const { return command_.pid(); }
    std::string maps() const { return contents("/proc/" + std::to_string(pid()) + "/maps"); }
    std::string output_so_far() const { return command_.output_so_far(); }

    Words attach(const Words& mode, const Path& recording, const Words& launcher = {fulcrum_path()}) const {
        return launcher + mode + Words{"-o", recording, "--pid", std::to_string(pid())};
    }
    Path record(const Words& mode, const std::string& seconds, const Words& launcher = {fulcrum_path()}) const {
        Path recording = fresh_path("attached.fulcrum");
        must(attach(mode, recording, launcher) + Words{"--duration", seconds});
        return recording;
    }

    // What it printed.
    std::string end() {
        write_file(stop_, "");
        return command_.finish(20).out;
    }

private:
    Path stop_ = fresh_path("stop");
    Command command_;
};

}  // namespace fulcrum::testing
