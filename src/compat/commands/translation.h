// A request to record, as it is put together from a replaced command's settings.
#pragma once

#include "analysis/analyse.h"
#include "compat/compat.h"

namespace fulcrum::compat {

// Each setter also notes the option that would do the same, for the user to see. It does nothing for a value that is
// empty, false or 0, so that fulcrum's own settings fill in. It throws Failure for one that is out of range.
class Translation {
public:
    Translation(const Host& host, const std::string& mode, const std::string& output);

    void set(const char* option, bool& field, bool value = true);
    void set(const char* option, Words& field, const Words& values);
    // `prefix` begins the options that select.
    void set(const std::string& prefix, CodePatterns& field, const CodePatterns& values);
    void set_delay(double seconds);
    void set_duration(double seconds);
    void set_sampling_window(double delay, double duration);
    void set_frequency(double hertz);
    void set_pid(double pid);
    void set_runs(double runs);
    void set_speedups(const std::vector<unsigned>& percents);
    template <class Field, class Value>
    void set(const char* option, Field& field, Value value, const std::string& as_typed) {
        field = std::move(value);
        words_.insert(words_.end(), {option, as_typed});
    }

    // Without the output and the program.
    const Words& words() const { return words_; }

    collect::Options options;
    // Writes the replaced tool's files from the recording.
    std::function<void(const analysis::Request&)> finish;

private:
    bool is_given(const char* option, double value, double least, double most);

    Words words_;
};

}  // namespace fulcrum::compat
