// Chooses which instructions of a function move to trampolines, so that probes can run before them.
//
// A window is a run of instructions whose first bytes become a jump to their copy. A call is in one only as its
// last instruction, and its copy leaves the same return address. A branch into a window is sent to the copy instead.
// Where a long jump has no room, a short one hops to a long one, which stands in padding or in bytes that another
// window has freed, perhaps in a neighbouring function. A processor whose instructions are all of one size needs no
// hops.
#pragma once

#include "binary/patch/function_body.h"
#include "cpu/patching.h"

namespace fulcrum::binary {

using patching::long_jump_size;
using patching::short_jump_size;

struct Window {
    uint32_t first = 0;
    uint32_t end = 0;
    uint32_t jump_size = 0;  // 0 if only branches reach it.
    uint32_t hop = 0;
    uint32_t lent = 0;  // Bytes after its jump that hold hops.
};

// A branch that stays in place but goes to its target's copy. It needs no change if it is itself in a window.
struct Detour {
    uint32_t branch = 0;
    uint32_t hop = 0;
};

class Windows {
public:
    // Gives the address of a hop in some other function, within reach of a short jump that ends at `from`, or 0.
    using Lender = std::function<uint32_t(uint32_t from)>;

    explicit Windows(const FunctionBody& body, Lender neighbours = {});

    uint32_t lend_hop(uint32_t from);

    // Each leaves everything as it was if it fails.
    bool cover(uint32_t step) { return cover(step, 0); }
    // For a call through a register, which is too short to be sent through a trampoline.
    bool cover_call(uint32_t step);
    bool redirect_branches_to(uint32_t step);

    // A plain window: from `first`, through at least `last`, ending by `limit`, with a long jump and no way into its
    // middle.
    bool fits(uint32_t step, uint32_t limit) { return plain(step, step, limit).has_value(); }
    bool cover_plainly(uint32_t first, uint32_t last, uint32_t limit);
    // One window for all of these steps, to which the branches from outside are sent.
    bool cover_all(uint32_t first, uint32_t last);
    // One that costs no other code anything, or 0.
    uint32_t hop_in_padding(uint32_t from);

    const std::vector<Window>& all() const { return state_.windows; }
    const std::vector<Detour>& detours() const { return state_.detours; }
    uint32_t window_of(uint32_t step) const { return window_of_[step]; }
    bool covers(uint32_t step) const { return window_of(step) != FunctionBody::none; }

private:
    struct State {
        std::vector<Window> windows;
        std::vector<Detour> detours;
        std::vector<AddressRange> padding;
    };
    struct Option {
        Window window;
        uint32_t padding = 0;                 // Bytes that it takes from after its last step.
        uint32_t joins = FunctionBody::none;  // A window that it lengthens.
        unsigned cost = 0;
    };

    bool cover(uint32_t step, unsigned depth);
    void go_back_to(State earlier);
    void set_window_of(const Window& window, uint32_t index);
    bool is_free(uint32_t step) const {
        return (body_[step].can_move() || step == moved_call_) && !body_[step].dead && !covers(step);
    }
    uint32_t bytes_in(const Window& window) const { return body_[window.end - 1].end() - body_[window.first].address; }
    AddressRange* padding_at(uint32_t address);
    std::optional<Option> shape(uint32_t first, uint32_t step, uint32_t jump_size);
    std::optional<Option> plain(uint32_t first, uint32_t last, uint32_t limit);
    unsigned cost_of_branches(const Window& window) const;
    std::vector<Option> options_for(uint32_t step);
    uint32_t place(const Option& option);
    bool apply(const Option& option, unsigned depth);
    bool redirect(uint32_t branch, unsigned depth);
    uint32_t find_hop(uint32_t from);
    uint32_t make_hop(uint32_t from);
    uint32_t make_or_borrow_hop(uint32_t from);
    uint32_t borrow_from(Window& window, uint32_t from);

    const FunctionBody& body_;
    Lender neighbours_;
    State state_;
    uint32_t moved_call_ = FunctionBody::none;
    std::vector<uint32_t> window_of_;  // Follows from the state, and is too long to copy with it.
};

}  // namespace fulcrum::binary
