#include "analysis/coz/coz_file.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "base/files.h"
#include "base/text.h"
#include "recording/reader.h"

namespace fulcrum::analysis {
namespace {

struct CozRecord {
    std::string type;
    std::map<std::string, std::string> fields;

    explicit CozRecord(std::string_view line) {
        constexpr size_t longest_line = 64 << 10;
        if (line.size() > longest_line) return;
        line.starts_with("{") ? read_json(line) : read_fields(line);
        type = tidy(type);
    }

    static std::string tidy(std::string_view name) { return replaced(lower_case(stripped(name)), "_", "-"); }

    void read_json(std::string_view line) {
        const auto object = nlohmann::json::parse(line, nullptr, false);
        for (auto item = object.begin(); object.is_object() && item != object.end(); ++item) {
            if (item->is_primitive())
                fields[tidy(item.key())] = item->is_string() ? item->get<std::string>() : item->dump();
        }
        type = text("type");
    }

    void read_fields(std::string_view line) {
        for (const std::string& part : split(line, "\t")) {
            const size_t equals = part.find('=');
            if (equals != std::string::npos) fields[tidy(part.substr(0, equals))] = stripped(part.substr(equals + 1));
        }
        type = line.substr(0, line.find('\t'));
    }

    std::string text(const std::string& key) const { return fields.contains(key) ? fields.at(key) : ""; }

    // Coz's subtractions sometimes wrap round.
    std::optional<double> number(const std::string& key) const {
        const std::optional<double> value = number_in(text(key));
        return value && *value >= 0 && *value < 9e18 ? value : std::nullopt;
    }
};

class CozReader {
public:
    explicit CozReader(CozProfile& profile) : profile_(profile) {}

    // False if it makes no sense.
    bool take(const CozRecord& record) {
        const std::string& type = record.type;
        if (type == "experiment") return begin_experiment(record);
        if (type == "throughput-point" || type == "progress-point") return add_throughput(record);
        if (type == "latency-point") return add_latency(record);
        // It may have been an experiment, whose points must not count for the one before.
        selected_.clear();
        const std::optional<double> value = record.number(type == "samples" ? "count" : "time");
        if (!value) return false;
        if (type == "startup") {
            end_run();
            profile_.began = *value;
        }
        if (type == "runtime") runtime_ = *value;
        if (type == "samples") samples_[record.text("location")] = *value;
        return type == "startup" || type == "runtime" || type == "samples" || type == "shutdown";
    }

    // A run's totals are repeated as they grow.
    void end_run() {
        profile_.runtime += std::exchange(runtime_, 0);
        for (const auto& [location, count] : std::exchange(samples_, {})) profile_.samples[location] += count;
    }

private:
    bool begin_experiment(const CozRecord& record) {
        const std::optional<double> speedup = record.number("speedup");
        const std::optional<double> duration = record.number("duration");
        selected_.clear();
        if (!speedup || *speedup > 1 || !duration || record.text("selected").empty()) return false;
        if (record.text("selected").find("/coz.h:") == std::string::npos) selected_ = record.text("selected");
        speedup_ = std::lround(100 * *speedup);
        duration_ = *duration;
        ++profile_.experiments;
        return true;
    }

    void add(const CozProfile::Point& point, CozProfile::Measurement measurement) {
        if (!selected_.empty()) profile_.points[point][selected_][speedup_].push_back(measurement);
    }

    bool add_throughput(const CozRecord& record) {
        std::string name = record.text("name");
        const bool is_latency = name.ends_with(coz_latency_suffix);
        if (is_latency) name.resize(name.size() - coz_latency_suffix.size());
        const std::optional<double> visits = record.number("delta");
        if (visits) add({name, is_latency}, {duration_, std::floor(*visits)});
        return visits.has_value();
    }

    // By Little's law, latency is the requests in flight over the rate at which they arrive.
    bool add_latency(const CozRecord& record) {
        const std::optional<double> arrivals = record.number("arrivals");
        const std::optional<double> in_flight = record.number("difference");
        if (arrivals && in_flight) add({record.text("name"), true}, {*in_flight * duration_, std::floor(*arrivals)});
        return arrivals && in_flight;
    }

    CozProfile& profile_;
    std::string selected_;
    unsigned speedup_ = 0;
    double duration_ = 0;
    double runtime_ = 0;
    std::map<std::string, double> samples_;
};

}  // namespace

void CozProfile::add(std::string_view text) {
    CozReader reader(*this);
    bad_lines.clear();
    size_t number = 0;
    for (const std::string_view line : lines_of(text)) {
        ++number;
        if (!stripped(line).empty() && !reader.take(CozRecord(stripped(line)))) bad_lines.push_back(number);
    }
    reader.end_run();
}

bool is_coz_profile(const std::string& path) {
    const Descriptor file = open_regular_file(path);
    if (!file || recording::is_recording(path)) return false;
    if (path.ends_with(".coz") || path.ends_with(".jsonl")) return true;
    std::string start(4096, '\0');
    start.resize(std::max<ssize_t>(read(file.get(), start.data(), start.size()), 0));
    return std::ranges::any_of(lines_of(start), [](std::string_view line) {
        const std::string type = CozRecord(stripped(line)).type;
        return type == "startup" || type == "experiment";
    });
}

}  // namespace fulcrum::analysis
