#include "compat/commands/translation.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/failure.h"

namespace fulcrum::compat {

Translation::Translation(const Host& host, const std::string& mode, const std::string& output)
    : options(host.settings_for(mode)) {
    options.output = output;
}

void Translation::set(const char* option, bool& field, bool value) {
    if (!value) return;
    field = true;
    words_.emplace_back(option);
}

void Translation::set(const char* option, Words& field, const Words& values) {
    if (!values.empty()) field = values;
    for (const std::string& value : values) words_.insert(words_.end(), {option, value});
}

void Translation::set(const std::string& prefix, CodePatterns& field, const CodePatterns& values) {
    set((prefix + "function").c_str(), field.functions, values.functions);
    set((prefix + "module").c_str(), field.modules, values.modules);
    set((prefix + "file").c_str(), field.files, values.files);
    set("--exclude-function", field.excluded_functions, values.excluded_functions);
    set("--exclude-module", field.excluded_modules, values.excluded_modules);
    set("--exclude-file", field.excluded_files, values.excluded_files);
}

bool Translation::is_given(const char* option, double value, double least, double most) {
    if (value == 0) return false;
    if (value < least || value > most)
        throw Failure("these settings come to {} {}, which must be from {} to {}. Change them.", option, value, least,
                      most);
    words_.insert(words_.end(), {option, fmt::format("{}", value)});
    return true;
}

void Translation::set_delay(double seconds) {
    if (is_given("--delay", seconds, 0, collect::most_seconds)) options.delay = from_seconds(seconds);
}

void Translation::set_duration(double seconds) {
    if (is_given("--duration", seconds, 0.001, collect::most_seconds)) options.duration = from_seconds(seconds);
}

void Translation::set_sampling_window(double delay, double duration) {
    collect::TraceOptions& trace = options.trace.value();
    if (is_given("--sample-delay", delay, 0, collect::most_seconds)) trace.sample_delay = from_seconds(delay);
    if (is_given("--sample-duration", duration, 0.001, collect::most_seconds))
        trace.sample_duration = from_seconds(duration);
}

void Translation::set_frequency(double hertz) {
    if (is_given("--frequency", hertz, 1, collect::most_frequency)) options.period = from_seconds(1 / hertz);
}

void Translation::set_pid(double pid) {
    if (!is_given("--pid", pid, 1, INT32_MAX)) throw Failure("--pid needs the id of a process.");
    options.pid = static_cast<int>(pid);
}

void Translation::set_runs(double runs) {
    if (is_given("--runs", runs, 1, collect::most_runs)) options.causal.value().runs = static_cast<unsigned>(runs);
}

void Translation::set_speedups(const std::vector<unsigned>& percents) {
    if (!percents.empty())
        set("--speedups", options.causal.value().speedups, percents, fmt::to_string(fmt::join(percents, ",")));
}

}  // namespace fulcrum::compat
