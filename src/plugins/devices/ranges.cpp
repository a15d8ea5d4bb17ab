#include "plugins/devices/ranges.h"

#include <mutex>
#include <string>
#include <unordered_map>

namespace fulcrum::plugins::devices {
namespace {

constinit Mutex ranges_mutex;
auto& open_ranges = *new std::unordered_map<uint64_t, std::string>;

}  // namespace

void start_range(uint64_t number, const char* name, wire::Category category) {
    constexpr size_t most_open = 100'000;
    const std::lock_guard lock(ranges_mutex);
    if (open_ranges.size() >= most_open) return;
    open_ranges[number] = name;
    host->traces ? push_region(wire::OperationKind::region, category, name, nullptr) : note(wire::NoteKind::push, name);
}

void end_range(uint64_t number) {
    const std::lock_guard lock(ranges_mutex);
    if (const auto range = open_ranges.extract(number)) note(wire::NoteKind::pop, range.mapped().c_str());
}

}  // namespace fulcrum::plugins::devices
