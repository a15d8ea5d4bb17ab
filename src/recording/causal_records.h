// What a causal run adds to a recording. The rules of records.h hold here too.
#pragma once

#include "recording/record.h"
#include "wire/causal/ledger.h"

namespace fulcrum::recording {

enum class PointKind : uint8_t { throughput, end_to_end };

// The one point of kind `end_to_end`.
constexpr Id whole_run_id = 1;

struct ProgressPoint : Record<16> {
    Id id = 0;
    std::string name;
    PointKind kind = PointKind::throughput;
    uint64_t visits = 0;  // So far. A later record with the same id replaces it.
    uint64_t begins = 0;  // Of requests, which visits end.
    FULCRUM_FIELDS(id, name, kind, visits, begins)
};

// Lines and functions are `code`, and have a place. The others have a name.
enum class TargetKind : uint8_t { code, region, module, kernel };

struct Target : Record<17> {
    Id id = 0;
    bool is_function = false;
    Place place;
    TargetKind kind = TargetKind::code;
    std::string name = {};
    Id module = 0;
    bool inclusive = false;
    FULCRUM_FIELDS(id, is_function, place, kind, name, module, inclusive)
};

// A moment at which a point had been visited `visits` times. Virtual time is `time` minus `delay`.
struct Mark {
    uint64_t visits = 0;
    Nanos time = 0;
    Nanos delay = 0;
    FULCRUM_FIELDS(visits, time, delay)
};

// How many requests fell in one of wire::LatencyBuckets.
struct Bucket {
    uint32_t index = 0;
    uint32_t count = 0;
    FULCRUM_FIELDS(index, count)
};

struct PointMarks {
    Id point = 0;
    std::vector<Mark> marks;
    // After the warm-up: how many ended, the virtual time that all were in flight, and the lengths that are known.
    uint64_t requests = 0;
    Nanos in_flight = 0;
    std::vector<Bucket> latencies = {};
    // The last two as they would have been, had the requests come by the clock. 0 and none if no different.
    Nanos in_flight_on_schedule = 0;
    std::vector<Bucket> latencies_on_schedule = {};
    FULCRUM_FIELDS(point, marks, requests, in_flight, latencies, in_flight_on_schedule, latencies_on_schedule)
};

struct Presence {
    Id target = 0;
    Nanos time = 0;
    uint32_t sightings = 0;
    FULCRUM_FIELDS(target, time, sightings)
};

// Rounded up, and never 0.
inline uint32_t thousandths(double share) { return static_cast<uint32_t>(1000 * std::clamp(share, 0.0, 1.0)) + 1; }

// A stretch under one experiment or check, or under none. It is compared with the baseline that has the same `group`.
struct Phase : Record<18> {
    uint32_t group = 0;
    Id target = 0;
    uint32_t percent = 0;
    std::vector<PointMarks> points;
    wire::Check check = wire::Check::none;
    bool timed_by_probes = false;
    Nanos length = 0;  // Virtual. 0 if `present` is not known.
    std::vector<Presence> present = {};
    // In thousandths: the standard error of the credit, or 0 if that was not measured, and the part of the threads'
    // running time that other programs or a hypervisor took.
    uint32_t credit_error = 0;
    uint32_t displaced = 0;
    bool spared_arrivals = false;  // The waits between requests were not lengthened.
    bool hardly_waited = false;    // For the outside world.
    FULCRUM_FIELDS(group, target, percent, points, check, timed_by_probes, length, present, credit_error, displaced,
                   spared_arrivals, hardly_waited)

    bool is_baseline() const { return target == 0 && check == wire::Check::none; }
};

// The time that has counted for a target so far.
struct TargetTime : Record<19> {
    Id target = 0;
    Nanos time = 0;     // On a processor.
    Nanos waiting = 0;  // For the outside world.
    FULCRUM_FIELDS(target, time, waiting)
};

// Other programs kept the processors busy. Only in recordings whose phases do not say so themselves.
struct OtherLoad : Record<34> {
    FULCRUM_FIELDS()
};

// A function that could serve as a progress point.
struct SteadyCalls : Record<32> {
    std::string function;
    uint64_t calls = 0;
    Nanos time = 0;
    FULCRUM_FIELDS(function, calls, time)
};

}  // namespace fulcrum::recording
