#include "collect/remote/perf_rings.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <ctime>

#include "collect/machine.h"

namespace fulcrum::collect {
namespace {

// A record's size has 16 bits, and the kernel trims the copy to fit.
constexpr uint32_t stack_copy_size = 65528;

// A position in one ring, whose records may wrap round its end.
struct Reading {
    perf_event_mmap_page* page;
    uint64_t position;
    uint64_t end;
    perf_event_header header = {};
    Nanos time = 0;

    void copy(uint64_t offset, void* target, size_t size) const {
        const char* data = reinterpret_cast<const char*>(page) + page->data_offset;
        const size_t start = (position + offset) % page->data_size;
        const size_t first = std::min<size_t>(size, page->data_size - start);
        std::memcpy(target, data + start, first);
        std::memcpy(static_cast<char*>(target) + first, data, size - first);
    }

    bool peek() {
        if (position >= end) return false;
        copy(0, &header, sizeof header);
        // A sample has its time after its ids. Every other record ends with it.
        copy(header.type == PERF_RECORD_SAMPLE ? sizeof header + 8 : header.size - sizeof time, &time, sizeof time);
        return header.size >= sizeof header + sizeof time;
    }
};

}  // namespace

PerfRings::~PerfRings() {
    for (const Ring& ring : rings_) munmap(ring.page, ring.size);
}

// The rings belong to idle events of our own, so that they outlive any one thread of the program's.
int PerfRings::open_rings() {
    const long processors = sysconf(_SC_NPROCESSORS_CONF);
    // Rings are locked memory, of which an ordinary user is sure of only 512 KiB a processor.
    for (size_t size = processors <= 8 ? 2 << 20 : 1 << 20; size >= (128 << 10); size /= 2) {
        bool mapped = true;
        for (int processor = 0; mapped && processor < processors; ++processor) {
            Descriptor owner = open_perf_event(software_event(PERF_COUNT_SW_DUMMY), 0, processor);
            if (!owner && errno == ENODEV) continue;
            if (!owner) return errno;
            void* page = mmap(nullptr, size + page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, owner.get(), 0);
            mapped = page != MAP_FAILED;
            if (mapped)
                rings_.push_back(
                    {processor, std::move(owner), static_cast<perf_event_mmap_page*>(page), size + page_size()});
        }
        if (mapped) return 0;
        for (const Ring& ring : std::exchange(rings_, {})) munmap(ring.page, ring.size);
    }
    return ENOMEM;
}

// With privilege, samples in the kernel come with the stack that called it.
perf_event_attr PerfRings::processor_time(Nanos period) {
    perf_event_attr event = software_event(PERF_COUNT_SW_TASK_CLOCK);
    event.exclude_kernel = 0;
    event.sample_period = period;
    event.sample_stack_user = stack_copy_size;
    event.wakeup_events = 1;
    event.mmap = event.comm = event.comm_exec = event.task = 1;
    return event;
}

int PerfRings::follow(int tid, Follow how) {
    if (const int error = rings_.empty() ? open_rings() : 0) return error;
    perf_event_attr event = event_;
    event.size = PERF_ATTR_SIZE_VER5;
    event.use_clockid = event.sample_id_all = 1;
    event.clockid = CLOCK_MONOTONIC;
    event.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    event.sample_regs_user = unwind::perf_register_mask;
    event.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    event.inherit = how.descendants ? 1 : 0;
    event.disabled = event.enable_on_exec = how.from_exec ? 1 : 0;
    for (const Ring& ring : rings_) {
        Descriptor opened = open_perf_event(event, tid, ring.processor);
        if (!opened && errno == EACCES && event.exclude_kernel == 0) {
            event_.exclude_kernel = 1;
            return follow(tid, how);
        }
        if (!opened || ioctl(opened.get(), PERF_EVENT_IOC_SET_OUTPUT, ring.owner.get()) != 0) return errno;
        events_.push_back(std::move(opened));
    }
    return 0;
}

void PerfRings::drain(Nanos until,
                      const std::function<void(const perf_event_header&, std::span<const std::byte>, Nanos)>& take) {
    std::vector<Reading> readings;
    for (const Ring& ring : rings_) {
        Reading reading = {ring.page, ring.page->data_tail, __atomic_load_n(&ring.page->data_head, __ATOMIC_ACQUIRE)};
        if (reading.peek()) readings.push_back(reading);
    }
    std::vector<std::byte> body;
    while (!readings.empty()) {
        const auto earliest = std::ranges::min_element(readings, {}, &Reading::time);
        if (earliest->time > until) return;
        body.resize(earliest->header.size - sizeof(perf_event_header));
        earliest->copy(sizeof(perf_event_header), body.data(), body.size());
        earliest->position += earliest->header.size;
        __atomic_store_n(&earliest->page->data_tail, earliest->position, __ATOMIC_RELEASE);
        take(earliest->header, body, earliest->time);
        if (!earliest->peek()) readings.erase(earliest);
    }
}

// Each processor's event is enabled for all of the time, and runs for that processor's part of it.
uint64_t PerfRings::count() const {
    std::array<double, 3> sums = {};
    for (const Descriptor& event : events_) {
        std::array<uint64_t, 3> reading = {};
        if (read(event.get(), reading.data(), sizeof reading) != sizeof reading) continue;
        for (size_t i = 0; i < sums.size(); ++i) sums[i] += static_cast<double>(reading[i]);
    }
    const auto [value, enabled, running] = sums;
    const bool took_turns = event_.type != PERF_TYPE_SOFTWARE && running != 0;
    return static_cast<uint64_t>(
        value * (took_turns ? std::max(1.0, enabled / static_cast<double>(rings_.size()) / running) : 1));
}

void PerfRings::close_finished_events() {
    std::erase_if(events_, [](const Descriptor& event) {
        pollfd state = {event.get(), 0, 0};
        return poll(&state, 1, 0) == 1 && (state.revents & POLLHUP) != 0;
    });
}

}  // namespace fulcrum::collect
