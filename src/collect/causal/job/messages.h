// What the collectors of one job say to each other. They are encoded as records are, but never kept.
#pragma once

#include <fmt/format.h>

#include "recording/causal_records.h"
#include "wire/causal/job_link.h"

namespace fulcrum::collect {

// A target in terms that mean the same on every host.
struct TargetName {
    recording::TargetKind kind = recording::TargetKind::code;
    bool is_function = false;
    std::string name;
    std::string module;
    std::string file;
    uint32_t line = 0;
    std::vector<size_t> selected_by;
    FULCRUM_FIELDS(kind, is_function, name, module, file, line, selected_by)

    // A line is one target however many functions are made from it. Each kind of processor has a build of its
    // own, often under another name, so the module counts only for a function that has no source file.
    std::string key() const {
        const bool is_line = kind == recording::TargetKind::code && !is_function;
        return fmt::format("{} {}\n{}\n{}:{}", static_cast<int>(kind), is_line ? "" : name,
                           is_line || !file.empty() ? "" : module, file, line);
    }
};

// In a file that only the job's owner can read.
struct Invitation {
    std::vector<uint32_t> addresses;  // IPv4, and in network order like the port.
    uint16_t port = 0;
    std::string greeting;
    std::string password;
    FULCRUM_FIELDS(addresses, port, greeting, password)
};

struct TimeOnHost {
    TargetName target;
    Nanos running = 0;
    Nanos waiting = 0;
    FULCRUM_FIELDS(target, running, waiting)
};

// From a follower, many times a second.
struct HostStatus {
    std::string password;
    uint32_t ranks_ready = 0;
    Nanos sent = 0;
    std::vector<TimeOnHost> times;  // Since the last.
    FULCRUM_FIELDS(password, ranks_ready, sent, times)
};

// From the leader, in answer to each of those and whenever a phase begins.
struct Order {
    std::string greeting;
    wire::JobLink::State state = wire::JobLink::undecided;
    Nanos answers = 0;  // The `sent` of a status.
    Nanos time = 0;
    Nanos phase = 0;  // When it began.
    bool has_target = false;
    TargetName target;
    uint8_t percent = 0;
    wire::Check check = wire::Check::none;
    FULCRUM_FIELDS(greeting, state, answers, time, phase, has_target, target, percent, check)
};

}  // namespace fulcrum::collect
