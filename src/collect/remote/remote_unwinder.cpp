#include "collect/remote/remote_unwinder.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "binary/frame_size.h"
#include "collect/remote/languages.h"
#include "collect/remote/perf_rings.h"

namespace fulcrum::collect {

class RemoteUnwinder::Space final : public unwind::Space {
public:
    // With no `copy`, the stack is read in place.
    Space(Process& process, int tid, Modules& modules, std::optional<unwind::Bytes> copy)
        : process_(process), tid_(tid), modules_(modules), is_in_place_(!copy), memory_(tid) {
        window_ = copy.value_or(unwind::Bytes());
    }

    const Module* module(uint16_t number) const { return number < seen_.size() ? seen_[number] : nullptr; }

    unwind::Code locate(uint64_t address) override {
        const RemoteCode::Location found = process_.code.find(address, tid_, modules_);
        if (found.module == nullptr) return {};
        const auto number = static_cast<uint16_t>(std::find(seen_.begin(), seen_.end(), found.module) - seen_.begin());
        if (number == seen_.size()) seen_.push_back(found.module);
        return {number, found.module->key, found.bias};
    }

    std::optional<unwind::FrameEntry> find_entry(const unwind::Code& code, uint64_t address) override {
        return module(code.module)->unwind_table->find(address);
    }

    std::optional<unwind::ShortRule> other_rule(const unwind::Code& code, uint64_t address) override {
        const binary::GoTable* go = module(code.module)->unwind_table->go();
        return go != nullptr ? go->rule_at(address) : std::nullopt;
    }

    const unwind::Hotspot* hotspot() override {
        return process_.jit.shared_names != nullptr ? process_.jit.shared_names->hotspot() : nullptr;
    }

    unwind::Memory& memory() override { return memory_; }

    bool is_return_address(uint64_t address) override {
        const RemoteCode::Location found = process_.code.locate(address - 1, tid_, modules_);
        return found.module != nullptr ? unwind::ends_in_call(code_before(found, address)) : found.executable;
    }

    // The frame is at least as big as its prologue makes it. From there up, the first word that a call to this function
    // could have left is taken as its return address.
    std::optional<uint64_t> guess_cfa(const unwind::Code& code, const unwind::FrameEntry& entry,
                                      uint64_t stack) override {
        constexpr uint64_t furthest = 256 << 10;
        const unwind::Bytes text = module(code.module)->file->segment_at(entry.start);
        const uint64_t least = stack + binary::least_frame_size(unwind::Cursor(text, entry.start).take(entry.size));
        std::optional<uint64_t> first_plausible;
        uint64_t word = 0;
        for (uint64_t cfa = least; cfa < least + furthest && read(cfa - 8, word); cfa += 8) {
            if (!is_return_address(word)) continue;
            // The prologue's own size needs no more proof, and neither does a direct call to this very function.
            const RemoteCode::Location caller = process_.code.locate(word - 1, tid_, modules_);
            const auto target =
                caller.module != nullptr ? unwind::direct_call_target(word, code_before(caller, word)) : std::nullopt;
            if (cfa == least || target == entry.start + code.bias) return cfa;
            if (!first_plausible && cfa % 16 == 0 && follows_saved_frame_pointer(cfa)) first_plausible = cfa;
        }
        return first_plausible;
    }

private:
    bool read_elsewhere(uint64_t address, uint64_t& value) override {
        return is_in_place_ && memory_.read(address, value);
    }

    bool follows_saved_frame_pointer(uint64_t cfa) {
        uint64_t saved = 0;
        return read(cfa - 16, saved) && (saved >= cfa || saved < least_page_size);
    }

    static uint64_t code_before(const RemoteCode::Location& location, uint64_t address) {
        const uint64_t in_file = address - location.bias;
        return unwind::Cursor(location.module->file->segment_at(in_file - 1), in_file - 8).fixed<uint64_t>();
    }

    Process& process_;
    int tid_;
    Modules& modules_;
    bool is_in_place_;
    RemoteMemory memory_;
    std::vector<const Module*> seen_ = {nullptr};
};

class RemoteUnwinder::Codes final : public unwind::CodeNumbers {
public:
    Codes(Process& process, unwind::Memory& memory, Modules& modules)
        : process_(process), memory_(memory), modules_(modules) {}

    uint32_t number_of(uint64_t code, uint64_t identity) override {
        constexpr size_t most_remembered = 100'000;
        if (process_.python_numbers.size() > most_remembered) process_.python_numbers.clear();
        uint32_t& number = process_.python_numbers[identity];
        unwind::PythonCode text;
        if (number != 0 || !process_.python || !read_code(*process_.python, memory_, code, text)) return number;
        const PythonFunction* function =
            modules_.python_function(std::as_bytes(std::span(&text, 1)).first(text.size()));
        return number = function != nullptr ? function->number : 0;
    }

private:
    Process& process_;
    unwind::Memory& memory_;
    Modules& modules_;
};

Stack RemoteUnwinder::name_frames(Process& process, const Space& space, unwind::Walk walk) {
    Stack stack = {{}, walk.end};
    for (size_t i = walk.depth; i-- > 0;) {
        const wire::Frame frame = frames_[i];
        stack.frames.push_back(frame.module == wire::python_module
                                   ? recorder_.frame(*recorder_.modules().python_function(wire::code_of(frame)),
                                                     wire::instruction_of(frame), process.has_runtime ? 0 : process.pid)
                                   : recorder_.frame(space.module(frame.module), frame, process.jit));
    }
    return stack;
}

unwind::Walk RemoteUnwinder::weave_python(Process& process, int own_tid, Space& space, unwind::Walk walk) {
    const uint64_t state = process.python ? find_thread_state(*process.python, space.memory(), own_tid) : 0;
    if (state == 0) return walk;
    const std::vector<wire::Frame> native(frames_.begin(), frames_.begin() + walk.depth);
    Codes codes(process, space.memory(), recorder_.modules());
    return weave(*process.python, space.memory(), state,
                 {native, stack_pointers_.data(), walk.end, space.locate(process.python->own_code).module}, codes,
                 frames_);
}

// The copy has no Python frames, so they are read as they are now. If the thread has since begun to wait, or
// gone on for long, those would be others. Then only the native code that Python had called is known.
unwind::Walk RemoteUnwinder::add_python_to_sample(Process& process, int tid, Nanos time, Space& space,
                                                  unwind::Walk walk) {
    constexpr Nanos at_once = 300 * microsecond;
    constexpr Nanos too_late = 10 * millisecond;
    const Thread* thread = process.find_thread(tid);
    if (!process.python || thread == nullptr) return walk;
    const Nanos age = saturating_sub(read_clock(), time);
    const auto status = age > at_once ? read_status(process.pid, tid) : TaskStatus{"", 'R'};
    if (status && status->state == 'R' && age < too_late) return weave_python(process, thread->own_tid, space, walk);
    const uint16_t interpreter = space.locate(process.python->own_code).module;
    size_t depth = 0;
    while (depth < walk.depth && frames_[depth].module != interpreter) ++depth;
    return depth < walk.depth && process.python->hides_own_code ? unwind::Walk{depth, unwind::WalkEnd::lost} : walk;
}

Stack RemoteUnwinder::walk_sample(Process& process, int tid, unwind::Cursor in, std::optional<Nanos> time) {
    if (in.fixed<uint64_t>() == PERF_SAMPLE_REGS_ABI_NONE) return {};
    for (const unsigned number : unwind::perf_registers) registers_.set(number, in.fixed<uint64_t>());
    const unwind::Bytes copy = in.take(in.fixed<uint64_t>());
    const uint64_t filled = std::min(copy.size, in.fixed<uint64_t>());
    look_for_languages(process, tid, recorder_, python_view_);
    Space space(process, tid, recorder_.modules(), unwind::Bytes{copy.data, filled, registers_[unwind::stack_pointer]});
    const unwind::Walk walk = unwind::walk(registers_, space, *cache_, frames_, stack_pointers_.data());
    return name_frames(process, space, time ? add_python_to_sample(process, tid, *time, space, walk) : walk);
}

std::optional<Stack> RemoteUnwinder::walk_blocked(Process& process, const Thread& thread, const BlockedAt& at,
                                                  const std::function<bool()>& still_blocked) {
    const int tid = thread.tid;
    // No record tells of libraries that have been unloaded.
    if (const Nanos now = read_clock(); now > process.code.refreshed_at() + second) process.code.refresh(tid, now);
    unwind::Registers registers;
    registers.set(unwind::stack_pointer, at.stack_pointer);
    // Inside the system call instruction, which may be the last of its line.
    registers.set(unwind::program_counter, at.program_counter - (at.system_call >= 0 ? 1 : 0));
    look_for_languages(process, tid, recorder_, python_view_);
    Space space(process, tid, recorder_.modules(), std::nullopt);
    const unwind::Walk walk = weave_python(process, thread.own_tid, space,
                                           unwind::walk(registers, space, *cache_, frames_, stack_pointers_.data()));
    const bool wants_gil = process.python && at.system_call == SYS_futex &&
                           at.first_argument - process.python->runtime < process.python->runtime_size;
    if (!still_blocked()) return std::nullopt;
    Stack stack = name_frames(process, space, walk);
    if (wants_gil) stack.frames.push_back(recorder_.label_frame(recording::Label::gil));
    return stack;
}

}  // namespace fulcrum::collect
