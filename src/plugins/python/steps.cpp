#include "plugins/python/steps.h"

#include <mutex>
#include <unordered_map>

#include "plugins/python/greenlets.h"
#include "unwind/python.h"

namespace fulcrum::plugins::python {
namespace {

using unwind::OwnMemory;
using wire::PythonStep;

std::atomic<uint64_t> beginnings = 0;
std::atomic<bool> tells_of_open_calls = false;
std::atomic<bool> has_switched = false;

// Changes whenever the collector knows nothing of what it was told before.
uint64_t listener() { return beginnings.load(std::memory_order_relaxed) << 32 | *host->process_key; }

// The GIL guards these, or where there is none the mutex.
Mutex numbers_mutex;
auto& code_numbers = *new std::unordered_map<uint64_t, uint32_t>;
uint64_t numbered_for = 0;

[[gnu::noinline]] void name_code(uint64_t code, uint32_t number) {
    constexpr size_t room = (1 << wire::event_size_bits) - 1 - sizeof(wire::PythonNamed);
    OwnMemory memory;
    unwind::PythonCode text;
    if (!read_code(*host->python, memory, code, text)) return;
    text.lines_size -= saturating_sub(text.size(), room);
    emit(wire::PythonNamed{code, number}, bytes_of(text).first(text.size()));
}

uint32_t number_of(uint64_t code) {
    OwnMemory memory;
    std::unique_lock lock(numbers_mutex, std::defer_lock);
    if (host->python->layout.is_free_threaded()) lock.lock();
    if (std::exchange(numbered_for, listener()) != listener()) code_numbers.clear();
    const auto [entry, added] = code_numbers.try_emplace(identity_of(*host->python, memory, code), code_numbers.size());
    if (added) name_code(code, entry->second);
    return entry->second;
}

// As of the thread's last event.
struct FrameStack {
    uint64_t innermost;
    uint64_t outermost;
    uint64_t listener;
};
thread_local FrameStack frame_stack = {};

uint32_t activation_of(uint64_t frame) { return static_cast<uint32_t>(frame >> 3 ^ frame >> 35); }

uint64_t running_frame() {
    OwnMemory memory;
    return innermost_frame(*host->python, memory, call_library<"PyThreadState_Get", uint64_t>());
}

// The collector ignores these if it has that stack's calls already.
void tell_of_open_calls(uint64_t innermost) {
    OwnMemory memory;
    std::vector<uint64_t> frames;
    for (uint64_t frame = innermost; frame != 0; frame = calling_frame(*host->python, memory, frame))
        frames.push_back(frame);
    for (; !frames.empty(); frames.pop_back())
        emit(PythonStep{number_of(code_of_frame(*host->python, memory, frames.back())), 0, PythonStep::open});
}

// After a switch between greenlets, the frames are not those of the last event.
void follow_stack(uint64_t expected, uint64_t frame) {
    if (frame_stack.listener != listener()) frame_stack = {0, 0, listener()};
    if (expected == frame_stack.innermost && expected != 0) return;
    OwnMemory memory;
    for (uint64_t caller = frame; caller != 0; caller = calling_frame(*host->python, memory, caller)) frame = caller;
    if (std::exchange(frame_stack.outermost, frame) == frame) return;
    emit(PythonStep{0, activation_of(frame), PythonStep::switch_over});
    if (tells_of_open_calls) tell_of_open_calls(expected);
    if (frame_stack.innermost != 0) has_switched = true;
    // After attaching, the first switch may be long past.
    if (frame_stack.innermost != 0 || tells_of_open_calls) follow_greenlets();
}

// The RESUME after a yield says what it comes after.
bool awaits(const Object* code, long offset) {
    constexpr uint8_t after_await = 3;
    return offset >= 0 && (instruction_at(code, offset)[3] & 3) == after_await;
}

}  // namespace

void begin_anew(bool has_attached) {
    ++beginnings;
    tells_of_open_calls = has_attached;
}

bool switches_stacks() { return has_switched.load(std::memory_order_relaxed); }

const uint8_t* instruction_at(const Object* code, long offset) {
    return reinterpret_cast<const uint8_t*>(code) + host->python->layout.code_instructions + offset;
}

void after_native_call() {
    const uint64_t frame = running_frame();
    // A new greenlet has none yet.
    if (frame == 0) return;
    follow_stack(frame, frame);
    frame_stack.innermost = frame;
}

bool tell(const Object* code, PythonStep::Kind kind, long offset) {
    OwnMemory memory;
    const uint64_t frame = running_frame();
    const uint64_t caller = calling_frame(*host->python, memory, frame);
    const bool enters = kind == PythonStep::call || kind == PythonStep::resumption;
    follow_stack(enters ? caller : frame, frame);
    frame_stack.innermost = enters ? frame : caller;
    if (kind == PythonStep::suspension && awaits(code, offset)) kind = PythonStep::await;
    return emit(PythonStep{number_of(reinterpret_cast<uint64_t>(code)), activation_of(frame), kind,
                           static_cast<uint32_t>(offset / 2) % (1U << wire::instruction_bits)});
}

}  // namespace fulcrum::plugins::python
