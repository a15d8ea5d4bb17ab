// What a recording holds. docs/recording-format.md describes the file around these.
//
// Released recordings must keep opening: never renumber a record or reorder its fields. New fields go at the end.
// Ids count from 1 within each kind, and 0 means none. Times are nanoseconds since the recording began.
#pragma once

#include <optional>
#include <variant>

#include "recording/causal_records.h"
#include "recording/cause_records.h"
#include "recording/coverage_records.h"
#include "recording/explain_records.h"
#include "recording/job_records.h"
#include "recording/metric_records.h"
#include "recording/trace_records.h"

namespace fulcrum::recording {

struct Start : Record<1> {
    std::string mode;
    std::vector<std::string> command;
    std::string fulcrum_version;
    std::string host;
    Nanos realtime = 0;  // The two clocks at time 0.
    Nanos monotonic = 0;
    Nanos period = 0;  // Between ticks, as far as the machine could keep to the request.
    uint32_t attached_pid = 0;
    uint64_t clock = 0;  // The same where `monotonic` is read from the same clock.
    std::string job;     // The same in all the recordings that one launcher's ranks made. Otherwise empty.
    bool samples_heap = false;
    Nanos delay = 0;
    FULCRUM_FIELDS(mode, command, fulcrum_version, host, realtime, monotonic, period, attached_pid, clock, job,
                   samples_heap, delay)
};

// Totals so far, written with every flush.
struct Checkpoint : Record<2> {
    Nanos recorded = 0;
    uint64_t lost_events = 0;
    uint64_t offset = 0;  // Of its own chunk, which shows that none before it is missing. 0 if that is not known.
    FULCRUM_FIELDS(recorded, lost_events, offset)
};

// The last record of a whole recording.
struct End : Record<3> {
    bool has_exit_status = false;
    uint32_t exit_status = 0;
    uint32_t signal = 0;          // That ended the program.
    bool program_ran_on = false;  // Past the end of the recording.
    uint64_t offset = 0;          // As in Checkpoint.
    FULCRUM_FIELDS(has_exit_status, exit_status, signal, program_ran_on, offset)
};

struct Warning : Record<4> {
    std::string text;
    bool explains_no_result = false;  // So that the report does not guess at another cause.
    FULCRUM_FIELDS(text, explains_no_result)
};

struct Module : Record<5> {
    Id id = 0;
    std::string path;
    std::string build_id;  // In hexadecimal.
    FULCRUM_FIELDS(id, path, build_id)
};

enum class Detail : uint8_t { unreadable, no_symbols, symbols, lines };

// How much could be learnt about a module's code.
struct ModuleDetail : Record<6> {
    Id module = 0;
    Detail detail = Detail::unreadable;
    FULCRUM_FIELDS(module, detail)
};

struct File : Record<7> {
    Id id = 0;
    std::string path;
    FULCRUM_FIELDS(id, path)
};

struct SourceText : Record<8> {
    Id file = 0;
    uint32_t line = 0;
    std::string text;
    FULCRUM_FIELDS(file, line, text)
};

// It was edited after the build, so its lines were not kept.
struct SourceChanged : Record<33> {
    Id file = 0;
    FULCRUM_FIELDS(file)
};

struct Function : Record<9> {
    Id id = 0;
    std::string name;
    Id module = 0;
    Id file = 0;
    uint32_t line = 0;
    FULCRUM_FIELDS(id, name, module, file, line)
};

// Frames that stand for something other than code.
enum class Label : uint8_t { none, kernel, start_up, unsampled, ready, too_deep, unknown_callers, wait_not_seen, gil };

struct Frame : Record<10> {
    Id id = 0;
    Id module = 0;
    uint64_t address = 0;  // In the module's own numbering.
    Label label = Label::none;
    FULCRUM_FIELDS(id, module, address, label)
};

// The functions at a frame's address, innermost inlined one first. A later record for the same frame replaces it.
struct FramePlaces : Record<11> {
    Id frame = 0;
    std::vector<Place> places;
    FULCRUM_FIELDS(frame, places)
};

// A later record with the same id is a new name.
struct Thread : Record<12> {
    Id id = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
    std::string name;
    std::string process_name;
    Id image = 0;  // In a trace, the same for the threads that share their memory.
    FULCRUM_FIELDS(id, pid, tid, name, process_name, image)

    std::optional<uint32_t> rank = {};  // Not stored: a reader fills it in from Rank.
};

// A process began to run a program.
struct Command : Record<49> {
    uint32_t pid = 0;
    Nanos time = 0;
    std::vector<std::string> words;
    bool is_opaque = false;  // It ran without the runtime.
    FULCRUM_FIELDS(pid, time, words, is_opaque)
};

// Nodes are numbered in order from 1.
struct StackNode : Record<13, Stream::events> {
    Id caller = 0;
    Id frame = 0;
    FULCRUM_FIELDS(caller, frame)
};

// Numbering starts again, which bounds the memory of writer and reader.
struct ForgetStacks : Record<14, Stream::events> {
    FULCRUM_FIELDS()
};

enum class Activity : uint8_t {
    running,
    blocked,
    blocked_externally,  // In a sleep or on a disk, which no thread of the run can end.
    ready,
};

// `weight` of one activity, observed at `time`.
struct Sample : Record<15, Stream::events> {
    Id thread = 0;
    Id stack = 0;
    Activity activity = Activity::running;
    Nanos time = 0;
    Nanos weight = 0;
    Nanos spread = 0;  // The stretch before `time` in which it came together, if that is longer than `weight`.
    Clues clues = {};
    FULCRUM_FIELDS(thread, stack, activity, time, weight, spread, clues)
};

using AnyRecord =
    std::variant<Start, Checkpoint, End, Warning, Module, ModuleDetail, File, SourceText, Function, Frame, FramePlaces,
                 Thread, StackNode, ForgetStacks, Sample, ProgressPoint, Target, Phase, TargetTime, Callable, Throttled,
                 CallBlock, CallSite, Name, Operation, Note, ThreadEvent, Trimmed, TraceSettings, ImageEnded, Variable,
                 SteadyCalls, SourceChanged, OtherLoad, CoverageSettings, CoveredFile, CoveredFunction, Tallied, Rank,
                 MpiContext, MpiBlock, Team, KokkosUse, Metrics, Event, EventSample, DeviceQueue, DeviceWork, Command,
                 StepBlock, SiteStack, ObjectName, PollingFrame, ExplainedRun, BlockTaken, BlockReleased, DataName,
                 Machine, Affinity, Listing, KernelSample, KernelFunction, Counted, Await, SiteFrames>;

}  // namespace fulcrum::recording
