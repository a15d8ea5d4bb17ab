#include "binary/patch/trampolines.h"

#include <sys/mman.h>

#include <cstring>

#include "wire/basics.h"

namespace fulcrum::binary {
namespace {

constexpr uint32_t none = FunctionBody::none;

template <class T>
wire::PlanList<T> append_list(std::vector<uint8_t>& plan, const std::vector<T>& items) {
    plan.resize((plan.size() + 7) / 8 * 8);
    const wire::PlanList<T> list = {static_cast<uint32_t>(plan.size()), static_cast<uint32_t>(items.size())};
    const auto* bytes = reinterpret_cast<const uint8_t*>(items.data());
    plan.insert(plan.end(), bytes, bytes + items.size() * sizeof(T));
    return list;
}

}  // namespace

class Trampolines::FunctionWriter {
public:
    FunctionWriter(Trampolines& out, const FunctionBody& body, const Windows& windows, const ProbeCalls& probes)
        : out_(out), body_(body), windows_(windows), probes_(probes) {}

    void write() {
        for (const Window& window : windows_.all()) write_window(window);
        for (auto next = probes_.begin(); next != probes_.end(); next = probes_.upper_bound(next->first)) {
            if (!windows_.covers(next->first)) write_diverted_call(next->first);
        }
        for (const auto& [end, step] : forward_) out_.aim(end, labels_.at(step));
        for (const Detour& detour : windows_.detours()) {
            if (!windows_.covers(detour.branch))
                out_.lead_branch_to(labels_.at(body_[detour.branch].goes_to), body_[detour.branch], detour.hop);
        }
        out_.rows_.end_group(out_.here());
    }

private:
    // The functions that must be throttled to leave these steps with no probe.
    std::set<uint32_t> ids_in(uint32_t first, uint32_t end) const {
        std::set<uint32_t> ids;
        for (auto next = probes_.lower_bound(first); next != probes_.end() && next->first < end; ++next)
            ids.insert(next->second.id);
        return ids;
    }

    bool others_rely_on(const Window& window) const {
        for (uint32_t i = window.first; i < window.end; ++i) {
            const uint32_t target = body_[i].goes_to;
            if (target != none && windows_.covers(target) && windows_.window_of(target) != windows_.window_of(i))
                return true;
        }
        return window.lent != 0;
    }

    void write_probes(uint32_t step, ProbeCall::When when, uint32_t pushed = 0) {
        for (auto [next, end] = probes_.equal_range(step); next != end; ++next) {
            if (next->second.when == when) out_.emit_probe(next->second, body_[step].address, pushed);
        }
        out_.rows_.row(out_.here(), body_[step].address, pushed);
    }

    // For the jump that has just been written.
    void aim_like(const FunctionBody::Step& branch) {
        if (branch.goes_to == none || !windows_.covers(branch.goes_to))
            return out_.aim_at_module(out_.here(), branch.target);
        forward_.emplace_back(out_.here(), branch.goes_to);
    }

    void write_branch(uint32_t index) {
        const FunctionBody::Step& step = body_[index];
        if (!step.exits) {
            out_.emit_branch(step);
            return aim_like(step);
        }
        const uint32_t begun = out_.begin_way_taken(step);
        write_probes(index, ProbeCall::on_leaving);
        out_.emit_jump();
        aim_like(step);
        out_.end_way_taken(begun);
    }

    void write_step(uint32_t index) {
        const FunctionBody::Step& step = body_[index];
        write_probes(index, ProbeCall::on_entry);
        labels_[index] = out_.here();
        write_probes(index, ProbeCall::before);
        if (step.flow == Flow::branch) return write_branch(index);
        write_probes(index, ProbeCall::on_leaving);
        if (step.flow == Flow::jump) {
            out_.emit_jump();
            aim_like(step);
        } else if (step.calls()) {
            out_.emit_moved_call(step);
        } else if (step.flow != Flow::nop) {
            out_.emit_copy(step);
        }
    }

    void write_window(const Window& window) {
        const uint32_t start = out_.here();
        for (uint32_t i = window.first; i < window.end; ++i) {
            write_step(i);
            if (i != window.first || window.jump_size == 0) out_.moved_.push_back({body_[i].address, labels_[i]});
        }
        if (const FunctionBody::Step& last = body_[window.end - 1]; !last.ends_flow()) {
            out_.rows_.row(out_.here(), last.end(), 0);
            out_.emit_jump_to_module(last.end());
        }
        if (window.jump_size == 0) return;
        out_.lead_window_to(start, body_, window);
        if (!others_rely_on(window)) out_.allow_removal(out_.patches_.back(), ids_in(window.first, window.end));
    }

    void write_diverted_call(uint32_t index) {
        const FunctionBody::Step& call = body_[index];
        const uint32_t start = out_.here();
        for (const ProbeCall::When when : {ProbeCall::on_entry, ProbeCall::before, ProbeCall::on_leaving})
            write_probes(index, when, unwind::pushed_by_call);
        out_.emit_jump_to_callee(call);
        out_.lead_call_to(start, call);
        out_.allow_removal(out_.patches_.back(), ids_in(index, index + 1));
    }

    Trampolines& out_;
    const FunctionBody& body_;
    const Windows& windows_;
    const ProbeCalls& probes_;
    std::map<uint32_t, uint32_t> labels_;
    std::vector<std::pair<uint32_t, uint32_t>> forward_;  // The end of a jump, and the step that it goes to.
};

Trampolines::Trampolines(const ElfFile& file) : file_(file), image_(sizeof(wire::ImageHead)) {}

void Trampolines::add(const FunctionBody& body, const Windows& windows, const ProbeCalls& probes) {
    FunctionWriter(*this, body, windows, probes).write();
}

void Trampolines::aim_at_module(uint32_t end, uint32_t target) {
    distances_.push_back(end - sizeof(uint32_t));
    aim(end, target);
}

void Trampolines::emit_jump_to_module(uint32_t target) {
    emit_jump();
    aim_at_module(here(), target);
}

void Trampolines::patch(uint32_t address, std::span<const uint8_t> bytes, std::optional<uint32_t> to_image) {
    wire::Patch& made = patches_.emplace_back();
    made = {address, static_cast<uint8_t>(bytes.size()), to_image.has_value(), {}, {}};
    std::ranges::copy(code_in(file_, {address, address + made.size}), made.original.begin());
    std::ranges::copy(bytes, made.bytes.begin());
    if (to_image) wire::add_to_distance(made.bytes.data() + made.size, *to_image - (address + made.size));
}

// For the probe that is about to be written.
void Trampolines::allow_muting(const ProbeCall& probe) {
    if (probe.id == 0) return;
    wire::Removal& removal = removals_.emplace_back();
    removal = {probe.id, probe.id, here(), true, short_jump_size, {}};
    std::ranges::copy(patching::jump_over(patching::probe_size), removal.bytes.begin());
}

void Trampolines::allow_removal(const wire::Patch& patch, const std::set<uint32_t>& ids) {
    if (ids.size() > 2 || ids.contains(0) || patch.address % least_page_size + patch.size > least_page_size) return;
    wire::Removal removal = removal_of(patch);
    for (const uint32_t id : ids) {
        removal.id = id;
        removal.other_id = id == *ids.begin() ? *ids.rbegin() : *ids.begin();
        removals_.push_back(removal);
    }
}

std::vector<uint8_t> Trampolines::finish(const std::vector<wire::CountingProbe>& counting) {
    if (patches_.empty()) return {};
    std::vector<wire::CodeSegment> segments;
    for (const GElf_Phdr& segment : file_.segments()) {
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
        const uint32_t protection = PROT_EXEC | guard_of_code(file_) | ((segment.p_flags & PF_R) != 0 ? PROT_READ : 0) |
                                    ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0);
        segments.push_back(
            {static_cast<uint32_t>(segment.p_vaddr), static_cast<uint32_t>(segment.p_memsz), protection});
    }
    std::ranges::sort(removals_, {},
                      [](const wire::Removal& one) { return std::tuple(one.id, one.in_image, one.address); });
    wire::Plan header = {};
    header.unwind_header = rows_.write(image_, addresses_);
    UnwindRows hop_rows;
    for (const auto& [hop, original] : hops_) {
        hop_rows.row(hop, original, 0);
        hop_rows.end_group(hop + 1);
    }
    header.hop_unwind_header = hop_rows.write(image_, addresses_, &distances_);

    std::vector<uint8_t> plan(sizeof header);
    const auto bytes_in = [](const auto&... lists) { return (std::span(lists).size_bytes() + ...); };
    plan.reserve(least_page_size + bytes_in(image_, removals_, distances_, addresses_, patches_, moved_, counting) +
                 counting.size() * sizeof(uint64_t));
    plan.insert(plan.end(), image_.begin(), image_.end());
    image_ = std::vector<uint8_t>();
    header.segments = append_list(plan, segments);
    header.removals = append_list(plan, removals_);
    header.kept_size = static_cast<uint32_t>(plan.size());
    header.distances = append_list(plan, distances_);
    header.addresses = append_list(plan, addresses_);
    header.patches = append_list(plan, patches_);
    header.moved = append_list(plan, moved_);
    header.counting = append_list(plan, counting);
    header.hits_offset = static_cast<uint32_t>((plan.size() + cache_line - 1) / cache_line * cache_line);
    plan.resize(header.hits_offset + sizeof(wire::Hits) + counting.size() * sizeof(uint64_t));
    std::memcpy(plan.data(), &header, sizeof header);
    return plan;
}

}  // namespace fulcrum::binary
