// The records of an explained run, under the rules of records.h.
#pragma once

#include "recording/record.h"
#include "wire/explain/kinds.h"

namespace fulcrum::recording {

// What several steps in a block have in common.
struct StepShape {
    wire::StepKind kind = wire::StepKind::began;
    uint32_t site = 0;
    uint64_t object = 0;
    uint64_t other = 0;
    FULCRUM_FIELDS(kind, site, object, other)

    bool operator==(const StepShape&) const = default;
};

// What a strand's first step said, for when that has been dropped.
struct StrandBeginning {
    uint32_t tid = 0;
    uint32_t parent_pid = 0;
    uint32_t site = 0;
    FULCRUM_FIELDS(tid, parent_pid, site)
};

// Some of the steps that one thread took while it ran one program. Each is these LEB128 numbers: its place in `shapes`,
// its flags, its amount, the time since the step before ended, its duration, and for each of its two ends 0, or one
// more than the thread's CPU time since the last such number.
struct StepBlock : Record<50, Stream::trace> {
    Id strand = 0;
    uint32_t pid = 0;
    uint32_t own_pid = 0;  // As steps give it, which differs in a pid namespace.
    Nanos time = 0;
    std::vector<StepShape> shapes;
    std::string steps;
    StrandBeginning beginning = {};
    FULCRUM_FIELDS(strand, pid, own_pid, time, shapes, steps, beginning)
};

// With a time, it is the stack of the one wait that ended then.
struct SiteStack : Record<51, Stream::events> {
    uint32_t site = 0;
    Id stack = 0;
    bool has_time = false;
    Nanos time = 0;
    FULCRUM_FIELDS(site, stack, has_time, time)
};

// In place of a SiteStack with no time, where old events are dropped.
struct SiteFrames : Record<65> {
    uint32_t site = 0;
    std::vector<Id> frames;  // Outermost first.
    FULCRUM_FIELDS(site, frames)
};

// Of a channel, or of the site of a device's work.
struct ObjectName : Record<52> {
    uint64_t object = 0;
    Id name = 0;
    FULCRUM_FIELDS(object, name)
};

// It lies in a loop that only waits for another thread to change some memory.
struct PollingFrame : Record<53> {
    Id frame = 0;
    FULCRUM_FIELDS(frame)
};

// A later record replaces it.
struct ExplainedRun : Record<54> {
    Nanos began = 0;
    Nanos ended = 0;
    uint32_t pid = 0;                   // Of the program that was launched.
    std::vector<uint32_t> processors;   // On which its busy threads were allowed to run.
    std::vector<std::string> requests;  // The names of the progress points, in the order of their numbers.
    bool is_delayed = false;            // So its first steps are missing.
    FULCRUM_FIELDS(began, ended, pid, processors, requests, is_delayed)
};

}  // namespace fulcrum::recording
