#include "runtime/attach/footing.h"

#include <link.h>
#include <pthread.h>

#include "cpu/runtime/context.h"
#include "runtime/clock.h"
#include "runtime/process.h"
#include "runtime/program_signal.h"
#include "runtime/thread.h"
#include "runtime/trace/caller_space.h"

namespace fulcrum::runtime {
namespace {

const link_map* module_at(uint64_t address) {
    dl_find_object found;
    return _dl_find_object(reinterpret_cast<void*>(address), &found) == 0 ? found.dlfo_link_map : nullptr;
}

bool is_on_own_signal_stack(uint64_t stack_pointer) {
    if (this_thread.block == nullptr) return false;
    const auto start = reinterpret_cast<uint64_t>(this_thread.block->signal_stack().ss_sp);
    return stack_pointer - start < reinterpret_cast<uint64_t>(this_thread.block->handler_stack_top()) - start;
}

}  // namespace

Footing::Footing(wire::Errand& errand, const uint64_t* saved_registers) : errand_(errand) {
    const unwind::Registers registers =
        registers_of_errand(saved_registers, errand.resume_at, reinterpret_cast<uint64_t>(&errand + 1));
    std::array<wire::Frame, most_frames> frames;
    std::array<uint64_t, most_frames> stack_pointers;
    const Nanos time = now();
    CallerSpace space(registers[unwind::stack_pointer], hash_bytes(&time, sizeof time));
    const size_t depth = unwind::walk(registers, space, rule_cache(), frames, stack_pointers.data()).depth;

    // Trampolines pass for a part of the runtime.
    const link_map* runtime = module_at(reinterpret_cast<uint64_t>(&process));
    const link_map* loader = module_at(_r_debug.r_brk);
    // Only they block libc's own signal for cancellation: briefly, as in pthread_create, or in a helper that waits.
    const link_map* innermost = module_at(errand.resume_at);
    if ((errand.signal_mask & cancellation_bit) != 0 && errand.is_waiting == 0 &&
        (innermost == runtime || innermost == module_at(reinterpret_cast<uint64_t>(&pthread_key_create))))
        hazards_ |= hazard_in_masking;
    // A wrapper looks at the runtime afresh when its call returns.
    bool may_be_in_wrapper = errand.is_waiting != 0;
    for (size_t i = 0; i < depth; ++i) {
        const uint64_t address = frames[i].address;
        const link_map* module = module_at(address);
        if (address - errand.stub < errand.stub_size) hazards_ |= hazard_in_errand;
        if (module == loader) hazards_ |= hazard_in_loader;
        if (module == runtime && (i == 0 || !may_be_in_wrapper)) hazards_ |= hazard_in_runtime;
        if (uint64_t code = 0; i != 0 && space.read(address + 1, code) && unwind::returns_from_signal(code)) {
            interruptions_[interruption_count_++ % interruptions_.size()] =
                reinterpret_cast<ucontext_t*>(stack_pointers[i] + unwind::context_in_signal_frame);
            may_be_in_wrapper = false;
        }
        if (i + 1 < depth) calls_[depth_++] = {address, stack_pointers[i + 1] - sizeof(uint64_t)};
    }
    interruption_count_ = std::min(interruption_count_, interruptions_.size());
    if (is_on_own_signal_stack(registers[unwind::stack_pointer])) hazards_ |= hazard_in_runtime;
}

void Footing::move(uint64_t (*place_of)(uint64_t)) {
    errand_.resume_at = place_of(errand_.resume_at);
    for (ucontext_t* context : interruptions()) {
        auto& address = resume_address_in(*context);
        address = static_cast<std::remove_reference_t<decltype(address)>>(place_of(address));
    }
}

}  // namespace fulcrum::runtime
