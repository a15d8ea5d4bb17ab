// Regions that are named after their place in the source, which only the collector can read.
#include "runtime/causal/delays.h"
#include "runtime/causal/zones.h"
#include "runtime/process.h"
#include "runtime/thread.h"
#include "runtime/trace/writer.h"

namespace fulcrum::runtime {
namespace {

// A hash of the name and the code, and in the low byte the zone from 1.
constinit std::array<std::atomic<uint64_t>, 4096> answers = {};

bool any_region_begins_with(std::string_view start) {
    const wire::ProbeTable& table = process.points->probes;
    return std::ranges::any_of(
        std::span(table.zones).first(std::min<size_t>(table.regions, table.zones.size())),
        [&](const wire::Zone& zone) { return std::string_view(zone.region_name.data(), start.size()) == start; });
}

uint8_t ask_collector(std::string_view name, uint64_t address) {
    constexpr Nanos patience = 30 * second;
    ThreadBlock* block = participating_thread();
    if (block == nullptr || !any_region_begins_with(name)) return 0;
    const InternalScope internal;
    if (!block->space.begin_walk(reinterpret_cast<uint64_t>(&block), *block->ring)) block->depth = 0;
    const unwind::Code code = block->space.locate(address);
    const wire::PlanAnswer& answer = block->ring->answer();
    const uint32_t before = answer.given;
    const bool is_answered =
        block->ring->write(wire::RegionMet{{address - code.bias, code.module}}, name.data(), name.size()) &&
        wait_for_collector(answer.given, before, patience);
    return is_answered && answer.rings <= wire::ProbeTable::most_zones ? answer.rings : 0;
}

}  // namespace

const char* region_at(const char* name, const void* code) {
    constexpr size_t most_steps = 16;
    const std::string_view start = name;
    const auto address = reinterpret_cast<uint64_t>(code);
    const uint64_t key = hash_bytes(start.data(), start.size(), address * 0x9e3779b97f4a7c15) | 0x1ff;
    std::atomic<uint64_t>* slot = nullptr;
    uint64_t known = 0;
    for (size_t step = 0; step < most_steps; ++step) {
        slot = &answers[((key >> 32) + step) % answers.size()];
        known = slot->load(std::memory_order_relaxed);
        if (known == 0 || (known | 0xff) == key) break;
    }
    if ((known | 0xff) != key) *slot = known = key - 0xff + ask_collector(start, address);
    return (known & 0xff) != 0 ? process.points->probes.zones[(known & 0xff) - 1].region_name.data() : "";
}

}  // namespace fulcrum::runtime
