// Writes the trampolines of one function's probes of coverage, and how each probe is taken out again.
#pragma once

#include "binary/coverage/flow_probes.h"
#include "binary/patch/trampolines.h"

namespace fulcrum::binary {

class CountingWriter {
public:
    CountingWriter(Trampolines& out, std::vector<wire::CountingProbe>& written, Formulas& formulas,
                   FlowProbes& function)
        : out_(out),
          written_(written),
          formulas_(formulas),
          body_(function.body()),
          windows_(function.windows()),
          probes_(function.probes()) {}

    void write();

private:
    // A jump in a window to a probe, which stands after it so that taking it out leaves nothing in the way.
    struct Jump {
        uint32_t step;
        FlowProbes::When when;
        uint32_t end;
    };

    const FlowProbes::Probe* find(uint32_t step, FlowProbes::When when) const;
    bool stays_in_image(uint32_t branch) const;
    bool relies_on_another(const Window& window) const;

    void write_probe(const FlowProbes::Probe& probe, uint32_t original, uint32_t pushed = 0);
    void aim_like(uint32_t branch);
    void write_way_taken(uint32_t branch, const FlowProbes::Probe& probe);
    void set_shortcut(uint32_t end, uint32_t start, uint32_t target, bool in_module);
    void end_group(size_t first, bool can_be_undone);

    void write_jump_to_probe(uint32_t step, FlowProbes::When when, std::vector<Jump>& jumps);
    void write_step(uint32_t index, std::vector<Jump>& jumps);
    void write_end_of(const Jump& jump);
    void write_window(const Window& window);
    void write_in_place(uint32_t step, const FlowProbes::Probe& probe);

    Trampolines& out_;
    std::vector<wire::CountingProbe>& written_;
    Formulas& formulas_;
    const FunctionBody& body_;
    const Windows& windows_;
    const FlowProbes::Probes& probes_;
    std::map<uint32_t, uint32_t> labels_;
    std::vector<std::pair<uint32_t, uint32_t>> forward_;  // The end of a jump, and the step that it goes to.
};

}  // namespace fulcrum::binary
