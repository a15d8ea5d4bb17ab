#include "present/sections/causal.h"

#include <fmt/format.h>

#include <cmath>

#include "base/files.h"
#include "base/short_name.h"
#include "present/report/format.h"

namespace fulcrum::present {

namespace {

using analysis::Goal;
using analysis::Opportunity;
using estimate::CurvePoint;
using estimate::Verdict;
using recording::TargetKind;

std::string subject_of(const Opportunity& opportunity) {
    std::string name = name_of(opportunity);
    if (opportunity.kind == TargetKind::region || opportunity.kind == TargetKind::kernel) return name;
    if (opportunity.is_wait()) return (opportunity.is_function ? "the waits in " : "the wait at ") + name;
    if (opportunity.inclusive) return name + ", with its callees,";
    return opportunity.with_callees > opportunity.processor_time * 3 / 2 + 10 * millisecond
               ? name + ", without its callees,"
               : name;
}

std::string rough_time(Nanos time) {
    const uint64_t seconds = (time + second - 1) / second;
    return seconds < 120    ? fmt::format("{} s", seconds)
           : seconds < 7200 ? fmt::format("{} min", (seconds + 59) / 60)
                            : fmt::format("{} h", seconds / 3600);
}

}  // namespace

const char* key_of(analysis::Goal goal) {
    constexpr std::array goals = {"throughput", "latency", "end_to_end"};
    return goals[static_cast<size_t>(goal)];
}

const char* key_of(estimate::Verdict verdict) {
    constexpr std::array verdicts = {"gain", "contention", "no_gain", "not_enough_data", "paced"};
    return verdicts[static_cast<size_t>(verdict)];
}

// An unnamed point is called by its file and line.
std::string unit_of(const Opportunity& opportunity) {
    if (opportunity.goal == Goal::end_to_end) return "a run";
    const std::string& name = opportunity.progress_point;
    const bool is_place =
        name.find(':') != std::string::npos && std::isdigit(static_cast<unsigned char>(name.back())) != 0;
    if (opportunity.goal == Goal::latency) return "a request to \"" + name + "\", from begin to end,";
    return is_place ? "each visit to " + file_name(name) : "each \"" + name + "\"";
}

std::string name_of(const Opportunity& opportunity) {
    if (opportunity.kind == TargetKind::kernel) return "kernel " + short_name(opportunity.function);
    if (opportunity.kind == TargetKind::region) return "region \"" + opportunity.function + "\"";
    return opportunity.is_line() ? format_place(opportunity.file, opportunity.line) : short_name(opportunity.function);
}

std::string verdict_of(const Opportunity& opportunity) {
    switch (opportunity.curve.verdict) {
        case Verdict::gain:
            return opportunity.curve.flattens_at ? fmt::format("gains, flat from {}%", *opportunity.curve.flattens_at)
                                                 : "gains";
        case Verdict::contention: return "contention";
        case Verdict::no_gain: return "no gain";
        case Verdict::paced: return "paced";
        default: return "not enough data: needs " + rough_time(opportunity.time_to_settle.value_or(0));
    }
}

std::string prediction(const Opportunity& opportunity, const std::string& subject) {
    const CurvePoint& point = opportunity.curve.head();
    const std::string lead =
        fmt::format("if {} took {}% less time, {} ", subject.empty() ? subject_of(opportunity) : subject, point.speedup,
                    unit_of(opportunity));
    const char* direction = point.gain >= 0 ? "less" : "more";
    const bool is_even = point.margin() < 1.5 * std::min(point.high - point.gain, point.gain - point.low);
    const int decimals = point.margin() < 0.95 || (point.has_interval() && !is_even) ? 1 : 0;
    const std::string size = fmt::format("{:.{}f}%", std::abs(point.gain), decimals);
    const std::string amount = !point.has_interval() ? fmt::format("{} {}", size, direction)
                               : is_even ? fmt::format("{} ± {:.{}f} {}", size, point.margin(), decimals, direction)
                                         : fmt::format("{} {} (a gain of {:.1f} to {:.1f})", size, direction,
                                                       to_tenths(point.low), to_tenths(point.high));
    switch (opportunity.curve.verdict) {
        case Verdict::gain: return lead + "would take " + amount;
        case Verdict::contention: return lead + "would take " + amount + ": a sign of contention";
        case Verdict::no_gain:
            return lead + fmt::format("would gain nothing to speak of (at most {:.1f}%)",
                                      std::clamp(point.high, 0.0, point.most));
        case Verdict::paced: return lead + "would not change, since it is paced";
        default:
            return lead + "might take " + amount + ": not enough data, which about " +
                   rough_time(opportunity.time_to_settle.value_or(0)) + " of recording would settle";
    }
}

}  // namespace fulcrum::present
