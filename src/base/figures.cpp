#include "base/figures.h"

#include <fmt/core.h>

#include <array>

#include "base/clock.h"
#include "base/files.h"

namespace fulcrum {

std::string format_time(Nanos time) {
    if (time == 0) return "-";
    if (time >= second) return fmt::format("{:.2f} s", to_seconds(time));
    return fmt::format("{:.{}f} ms", to_seconds(time) * 1000, time < 10 * millisecond ? 1 : 0);
}

std::string format_duration(Nanos time) {
    if (time < microsecond) return fmt::format("{} ns", time);
    const auto [unit, name] = time < millisecond ? std::pair(microsecond, "us")
                              : time < second    ? std::pair(millisecond, "ms")
                                                 : std::pair(second, "s");
    const double value = static_cast<double>(time) / static_cast<double>(unit);
    return fmt::format("{:.{}f} {}", value, value < 10 ? 2 : value < 100 ? 1 : 0, name);
}

std::string format_count(uint64_t count) {
    return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string format_bytes(uint64_t bytes) {
    constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB"};
    auto value = static_cast<double>(bytes);
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
    return fmt::format("{:.{}f} {}", value, unit != 0 && value < 100 ? 1 : 0, units[unit]);
}

std::optional<double> share_of(Nanos part, Nanos whole) {
    return part != 0 && whole != 0 ? std::optional(100 * to_seconds(part) / to_seconds(whole)) : std::nullopt;
}

std::string format_share(Nanos part, Nanos whole) {
    const std::optional<double> share = share_of(part, whole);
    return share ? fmt::format("{:.1f}%", *share) : "-";
}

std::string format_place(const std::string& file, uint32_t line) {
    return file.empty() || line == 0 ? file_name(file) : fmt::format("{}:{}", file_name(file), line);
}

}  // namespace fulcrum
