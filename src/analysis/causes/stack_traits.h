// What each stack is doing, as far as the names of its functions tell.
#pragma once

#include "analysis/stream/own_code.h"
#include "analysis/stream/sink.h"

namespace fulcrum::analysis {

// The service that the user's innermost line has called.
enum class Service : uint8_t { none, allocator, exception, lock, condition, meeting, gil, openmp, mpi };

struct Traits {
    // Places. The first is the innermost of the user's own, and the second is in the own function that called that one.
    uint32_t own = 0;
    uint32_t own_caller = 0;
    // Functions.
    uint32_t role = 0;    // The outermost of the user's own.
    uint32_t entry = 0;   // The outermost of the C library's, in the run of them that ends the stack.
    uint32_t region = 0;  // The body of the OpenMP region.
    uint32_t depth = 0;   // In the user's own frames.
    Service service = Service::none;
    bool is_in_team = false;  // OpenMP's runtime is on the stack.
    bool is_in_loader = false;
    bool is_in_callback = false;  // Of asyncio's loop, and in no inner loop's wait for events.
    bool frees = false;
    bool starts_mpi = false;
    bool ends_mpi = false;
};

// It must come after the sinks that use it, since they may still ask while the stacks are being forgotten.
class StackTraits final : public Sink {
public:
    explicit StackTraits(const Symbols& symbols) : symbols_(symbols), own_(symbols) {}

    Events begin_recording(const Recording& recording) override;
    void forget_stacks() override { by_stack_.resize(1); }

    // Valid until the next call.
    const Traits& of(uint32_t stack);
    // The name of the sample's system call, or failing that of the C library's function. "" if it is in none.
    std::string_view call_in(const Sample& sample);

private:
    struct Kind {
        bool is_known = false;
        bool is_own = false;
        bool is_label = false;
        bool is_language = false;
        bool is_libc = false;
        bool is_loader = false;
        bool runs_callback = false;
        bool is_event_loop = false;
        Traits says = {};
    };

    const Kind& kind_of(uint32_t function);
    Traits extend(Traits traits, uint32_t place);

    const Symbols& symbols_;
    const Catalog* catalog_ = nullptr;
    OwnCode own_;
    std::vector<Kind> kinds_;
    std::vector<Traits> by_stack_ = {{}};
};

inline bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
}

}  // namespace fulcrum::analysis
