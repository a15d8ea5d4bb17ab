#include "binary/coverage/counting_writer.h"

namespace fulcrum::binary {

using patching::long_branch_size;

const FlowProbes::Probe* CountingWriter::find(uint32_t step, FlowProbes::When when) const {
    const auto found = probes_.find({step, when});
    return found != probes_.end() ? &found->second : nullptr;
}

// Going back to the module wherever it can lets each window be undone by itself.
bool CountingWriter::stays_in_image(uint32_t branch) const {
    const uint32_t target = body_[branch].goes_to;
    if (target == FunctionBody::none || !windows_.covers(target)) return false;
    const Window& window = windows_.all()[windows_.window_of(target)];
    return window.first != target || window.jump_size == 0 || windows_.window_of(target) == windows_.window_of(branch);
}

bool CountingWriter::relies_on_another(const Window& window) const {
    for (uint32_t i = window.first; i < window.end; ++i) {
        if (stays_in_image(i) && windows_.window_of(body_[i].goes_to) != windows_.window_of(i)) return true;
    }
    return false;
}

void CountingWriter::write_probe(const FlowProbes::Probe& probe, uint32_t original, uint32_t pushed) {
    const auto index = static_cast<uint32_t>(written_.size());
    formulas_.number_probe(probe.count, index);
    out_.emit_probe({ProbeCall::before, index, 0, wire::ProbeRoutine::count_hit}, original, pushed);
    out_.rows_.row(out_.here(), original, pushed);
    written_.push_back({0, 0, wire::CountingProbe::no_patch, out_.here() - patching::probe_size});
}

// For the jump that has just been written.
void CountingWriter::aim_like(uint32_t branch) {
    if (!stays_in_image(branch)) return out_.aim_at_module(out_.here(), body_[branch].target);
    forward_.emplace_back(out_.here(), body_[branch].goes_to);
}

void CountingWriter::write_way_taken(uint32_t branch, const FlowProbes::Probe& probe) {
    write_probe(probe, body_[branch].address);
    out_.emit_jump();
    aim_like(branch);
}

// For the probe that was written last, and the branch that ends at `end` and leads to it, at `start`.
void CountingWriter::set_shortcut(uint32_t end, uint32_t start, uint32_t target, bool in_module) {
    wire::CountingProbe& probe = written_.back();
    probe.shortcut_address = end - long_branch_size;
    probe.shortcut_size = long_branch_size;
    probe.shortcut_reaches_module = in_module;
    std::copy_n(&out_.image_[probe.shortcut_address], long_branch_size, probe.shortcut.begin());
    wire::add_to_distance(probe.shortcut.data() + long_branch_size, target - start);
}

void CountingWriter::end_group(size_t first, bool can_be_undone) {
    for (wire::CountingProbe& probe : std::span(written_).subspan(first)) {
        probe.first = static_cast<uint32_t>(first);
        probe.end = static_cast<uint32_t>(written_.size());
        if (can_be_undone) probe.patch = static_cast<uint32_t>(out_.patches_.size() - 1);
    }
}

void CountingWriter::write_jump_to_probe(uint32_t step, FlowProbes::When when, std::vector<Jump>& jumps) {
    if (find(step, when) == nullptr) return;
    when == FlowProbes::taken ? out_.emit_branch(body_[step]) : out_.emit_jump();
    jumps.push_back({step, when, out_.here()});
}

void CountingWriter::write_step(uint32_t index, std::vector<Jump>& jumps) {
    const FunctionBody::Step& step = body_[index];
    labels_[index] = out_.here();
    out_.rows_.row(out_.here(), step.address, 0);
    write_jump_to_probe(index, FlowProbes::reached, jumps);
    if (step.flow == Flow::branch) {
        write_jump_to_probe(index, FlowProbes::taken, jumps);
        if (find(index, FlowProbes::taken) == nullptr) {
            out_.emit_branch(step);
            aim_like(index);
        }
        write_jump_to_probe(index, FlowProbes::not_taken, jumps);
    } else if (step.flow == Flow::jump) {
        out_.emit_jump();
        aim_like(index);
    } else if (step.flow != Flow::nop) {
        out_.emit_copy(step);
    }
}

void CountingWriter::write_end_of(const Jump& jump) {
    const FunctionBody::Step& step = body_[jump.step];
    const uint32_t start = out_.here();
    out_.aim(jump.end, start);
    if (jump.when != FlowProbes::taken) {
        write_probe(*find(jump.step, jump.when), step.address);
        out_.emit_jump();
        out_.aim(out_.here(), jump.end);
        written_.back().shortcut_address = jump.end - long_jump_size;
        written_.back().shortcut_size = long_jump_size;
        std::ranges::copy(patching::long_nop, written_.back().shortcut.begin());
        return;
    }
    write_way_taken(jump.step, *find(jump.step, jump.when));
    if (!stays_in_image(jump.step)) {
        set_shortcut(jump.end, start, step.target, true);
    } else if (const auto label = labels_.find(step.goes_to); label != labels_.end()) {
        set_shortcut(jump.end, start, label->second, false);
    }
}

void CountingWriter::write_window(const Window& window) {
    const FunctionBody::Step& last = body_[window.end - 1];
    if (last.goes_to == window.first) out_.align_loop();
    const uint32_t start = out_.here();
    const size_t first_probe = written_.size();
    std::vector<Jump> jumps;
    for (uint32_t i = window.first; i < window.end; ++i) write_step(i, jumps);
    if (!last.ends_flow()) {
        out_.rows_.row(out_.here(), last.end(), 0);
        out_.emit_jump_to_module(last.end());
    }
    for (const Jump& jump : jumps) write_end_of(jump);
    if (window.jump_size != 0) out_.lead_window_to(start, body_, window);
    end_group(first_probe, window.jump_size != 0 && window.lent == 0 && !relies_on_another(window));
}

void CountingWriter::write_in_place(uint32_t step, const FlowProbes::Probe& probe) {
    const uint32_t start = out_.here();
    if (body_[step].calls()) {
        write_probe(probe, body_[step].address, unwind::pushed_by_call);
        out_.emit_jump_to_callee(body_[step]);
        out_.lead_call_to(start, body_[step]);
    } else {
        write_way_taken(step, probe);
        out_.lead_branch_to(start, body_[step], probe.hop);
    }
    end_group(written_.size() - 1, !stays_in_image(step));
}

void CountingWriter::write() {
    for (const Window& window : windows_.all()) write_window(window);
    for (const auto& [place, probe] : probes_) {
        if (!windows_.covers(place.first)) write_in_place(place.first, probe);
    }
    for (const auto& [end, step] : forward_) out_.aim(end, labels_.at(step));
    for (const Detour& detour : windows_.detours()) {
        if (!windows_.covers(detour.branch) && find(detour.branch, FlowProbes::taken) == nullptr)
            out_.lead_branch_to(labels_.at(body_[detour.branch].goes_to), body_[detour.branch], detour.hop);
    }
    out_.rows_.end_group(out_.here());
}

}  // namespace fulcrum::binary
