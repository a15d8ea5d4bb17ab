// One function with its cold parts, decoded, and how each of its instructions can be reached.
#pragma once

#include "binary/patch/code_map.h"

namespace fulcrum::binary {

class FunctionBody {
public:
    struct Step : Instruction {
        bool entered = false;  // By something that cannot be redirected.
        bool dead = false;     // Padding that nothing reaches.
        bool exits = false;    // A return or a tail call.
        uint32_t goes_to = none;
    };
    static constexpr uint32_t none = UINT32_MAX;

    FunctionBody(const CodeMap& map, const Part& function);

    Obstacle obstacle() const { return obstacle_; }
    const std::vector<Step>& steps() const { return steps_; }
    const Step& operator[](size_t index) const { return steps_[index]; }
    uint32_t size() const { return static_cast<uint32_t>(steps_.size()); }

    // The first instruction that does anything.
    uint32_t entry() const { return entry_; }

    // The function's own branches to a step.
    std::span<const uint32_t> sources_of(uint32_t step) const {
        return {sources_.data() + first_source_[step], first_source_[step + 1] - first_source_[step]};
    }
    bool is_target(uint32_t step) const { return steps_[step].entered || !sources_of(step).empty(); }

    // Whether the next step begins where this one ends.
    bool adjoins_next(uint32_t step) const {
        return step + 1 < size() && steps_[step].end() == steps_[step + 1].address;
    }

    // The step that begins at `address`, or `none`.
    uint32_t find(uint32_t address) const;

private:
    void read(const Part& part);
    void link_branches(const Part& function);
    // Returns whether there is other code that nothing is known to reach.
    bool find_dead_padding();
    bool is_tail_call(uint32_t step, bool has_computed_targets);

    const CodeMap& map_;
    Obstacle obstacle_ = Obstacle::none;
    std::vector<Step> steps_;
    uint32_t entry_ = 0;
    std::vector<uint32_t> sources_;
    std::vector<uint32_t> first_source_;
};

}  // namespace fulcrum::binary
