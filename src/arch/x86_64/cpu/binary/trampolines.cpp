#include "cpu/binary/trampolines.h"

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

bool can_divert(const Instruction& call) {
    constexpr uint8_t through_slot_size = 6;
    return call.field_size == 4 &&
           (call.flow == Flow::call || (call.flow == Flow::indirect_call && call.length == through_slot_size));
}

class Trampolines::FunctionWriter {
public:
    FunctionWriter(Trampolines& out, const FunctionBody& body, const Windows& windows, const ProbeCalls& probes)
        : out_(out), body_(body), windows_(windows), probes_(probes) {}

    void write() {
        for (const Window& window : windows_.all()) write_window(window);
        for (auto next = probes_.begin(); next != probes_.end(); next = probes_.upper_bound(next->first)) {
            if (!windows_.covers(next->first)) write_diverted_call(next->first);
        }
        for (const auto& [field, step] : forward_) {
            const uint32_t distance = labels_.at(step) - (field + 4);
            std::memcpy(&out_.image_[field], &distance, sizeof distance);
        }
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

    void write_distance(const FunctionBody::Step& branch) {
        if (branch.goes_to == none || !windows_.covers(branch.goes_to))
            return out_.emit_distance_to_module(branch.target);
        forward_.emplace_back(out_.here(), branch.goes_to);
        append(out_.image_, uint32_t{0});
    }

    void write_branch(uint32_t index) {
        const FunctionBody::Step& step = body_[index];
        const uint8_t condition = out_.condition_of(step);
        if (!step.exits) {
            out_.emit({0x0f, static_cast<uint8_t>(0x80 | condition)});
            return write_distance(step);
        }
        out_.emit({static_cast<uint8_t>(0x70 | (condition ^ 1)), 0});
        const uint32_t skipped_from = out_.here();
        write_probes(index, ProbeCall::on_leaving);
        out_.emit({long_jump});
        write_distance(step);
        out_.image_[skipped_from - 1] = short_distance(skipped_from, out_.here());
    }

    // r11 is free at any call of another module, since the PLT may use it.
    void write_register_call(const FunctionBody::Step& call) {
        out_.emit({0x4c, 0x8d, 0x1d});  // lea return_address(%rip), %r11
        out_.emit_distance_to_module(call.end());
        out_.emit({0x41, 0x53});  // push %r11
        out_.rows_.row(out_.here(), call.address, sizeof(uint64_t));
        out_.emit_copy(call);
        constexpr uint8_t from_call_to_jump = 0x10;
        out_.image_.back() += from_call_to_jump;
    }

    void write_step(uint32_t index) {
        const FunctionBody::Step& step = body_[index];
        write_probes(index, ProbeCall::on_entry);
        labels_[index] = out_.here();
        write_probes(index, ProbeCall::before);
        if (step.flow == Flow::branch) return write_branch(index);
        write_probes(index, ProbeCall::on_leaving);
        if (step.flow == Flow::jump) {
            out_.emit({long_jump});
            write_distance(step);
        } else if (step.calls()) {
            write_register_call(step);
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
            out_.emit({long_jump});
            out_.emit_distance_to_module(last.end());
        }
        if (window.jump_size == 0) return;
        out_.lead_window_to(start, body_, window);
        if (!others_rely_on(window)) out_.allow_removal(out_.patches_.back(), ids_in(window.first, window.end));
    }

    void write_diverted_call(uint32_t index) {
        const FunctionBody::Step& call = body_[index];
        const uint32_t start = out_.here();
        for (const ProbeCall::When when : {ProbeCall::on_entry, ProbeCall::before, ProbeCall::on_leaving})
            write_probes(index, when, sizeof(uint64_t));
        out_.emit_jump_to_callee(call);
        out_.lead_call_to(start, call);
        out_.allow_removal(out_.patches_.back(), ids_in(index, index + 1));
    }

    Trampolines& out_;
    const FunctionBody& body_;
    const Windows& windows_;
    const ProbeCalls& probes_;
    std::map<uint32_t, uint32_t> labels_;
    std::vector<std::pair<uint32_t, uint32_t>> forward_;  // A distance to fill in, and the step that it goes to.
};

Trampolines::Trampolines(const ElfFile& file) : file_(file), image_(sizeof(wire::ImageHead)) {}

void Trampolines::add(const FunctionBody& body, const Windows& windows, const ProbeCalls& probes) {
    FunctionWriter(*this, body, windows, probes).write();
}

void Trampolines::emit_distance_to_module(uint32_t target) {
    distances_.push_back(here());
    append(image_, target - (here() + 4));
}

void Trampolines::emit_copy(const Instruction& instruction) {
    const std::span<const uint8_t> code = code_in(file_, {instruction.address, instruction.end()});
    const uint32_t start = here();
    image_.insert(image_.end(), code.begin(), code.end());
    if (instruction.field == 0) return;
    const uint32_t distance = instruction.target - here();
    std::memcpy(&image_[start + instruction.field], &distance, sizeof distance);
    distances_.push_back(start + instruction.field);
}

void Trampolines::emit_probe(const ProbeCall& probe, uint32_t original, uint32_t pushed) {
    rows_.row(here(), original, pushed);
    // The short jump that mutes it must lie within one aligned word.
    if (here() % 8 == 7) emit({0x90});
    if (probe.id != 0)
        removals_.push_back(
            {probe.id, probe.id, here(), true, short_jump_size, {short_jump, wire::probe_size - short_jump_size}});
    emit({0x48, 0x8d, 0x64, 0x24, static_cast<uint8_t>(-wire::red_zone)});  // lea -128(%rsp), %rsp
    rows_.row(here(), original, pushed + wire::red_zone);
    emit({0x68});  // push $word
    append(image_, probe.word);
    rows_.row(here(), original, pushed + wire::red_zone + sizeof(uint64_t));
    emit({0xff, 0x15});  // call *routine(%rip)
    append(image_, static_cast<uint32_t>(sizeof(uint64_t) * static_cast<size_t>(probe.routine)) - (here() + 4));
}

const wire::Patch& Trampolines::patch(uint32_t address, std::initializer_list<uint8_t> bytes,
                                      std::optional<uint32_t> to_image) {
    wire::Patch& made = patches_.emplace_back();
    made = {address, static_cast<uint8_t>(bytes.size() + (to_image ? 4 : 0)), to_image.has_value(), {}, {}};
    std::ranges::copy(code_in(file_, {address, address + made.size}), made.original.begin());
    std::ranges::copy(bytes, made.bytes.begin());
    const uint32_t distance = to_image.value_or(0) - (address + made.size);
    if (to_image) std::memcpy(&made.bytes[bytes.size()], &distance, sizeof distance);
    return made;
}

void Trampolines::add_hop(uint32_t address, uint32_t to_image, uint32_t original) {
    patch(address, {long_jump}, to_image);
    hops_[address] = original;
}

void Trampolines::lead_window_to(uint32_t to_image, const FunctionBody& body, const Window& window) {
    const uint32_t address = body[window.first].address;
    if (window.hop == 0) return void(patch(address, {long_jump}, to_image));
    add_hop(window.hop, to_image, address);
    patch(address, {short_jump, short_distance(address + short_jump_size, window.hop)});
}

// Patches begin with the opcode, so that a thread can be held at one while it is undone.
void Trampolines::lead_branch_to(uint32_t to_image, const Instruction& branch, uint32_t hop) {
    const uint32_t opcode = branch.address + branch.field - 1;
    if (hop != 0) {
        add_hop(hop, to_image, branch.target);
        patch(opcode, {opcode_of(branch), short_distance(branch.end(), hop)});
    } else if (branch.flow == Flow::branch) {
        patch(opcode - 1, {0x0f, opcode_of(branch)}, to_image);
    } else {
        patch(opcode, {opcode_of(branch)}, to_image);
    }
}

void Trampolines::lead_call_to(uint32_t to_image, const Instruction& call) {
    constexpr uint8_t harmless_prefix = 0x67;
    call.flow == Flow::call ? patch(call.address + call.field - 1, {long_call}, to_image)
                            : patch(call.address, {harmless_prefix, long_call}, to_image);
}

void Trampolines::emit_jump_to_callee(const Instruction& call) {
    call.flow == Flow::call ? emit({long_jump}) : emit({0xff, 0x25});
    emit_distance_to_module(call.target);
}

void Trampolines::allow_removal(const wire::Patch& patch, const std::set<uint32_t>& ids) {
    if (ids.size() > 2 || ids.contains(0) || patch.address % page_size + patch.size > page_size) return;
    wire::Removal removal = {0, 0, patch.address, false, patch.size, patch.original};
    // The fewer bytes it has, the more often they lie within one word.
    if (patch.size == long_jump_size && patch.original[0] == long_call && patch.bytes[0] == long_call) {
        std::shift_left(removal.bytes.begin(), removal.bytes.end(), 1);
        ++removal.address;
        --removal.size;
    }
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
        const uint32_t protection = PROT_EXEC | ((segment.p_flags & PF_R) != 0 ? PROT_READ : 0) |
                                    ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0);
        segments.push_back(
            {static_cast<uint32_t>(segment.p_vaddr), static_cast<uint32_t>(segment.p_memsz), protection});
    }
    std::ranges::sort(removals_, {},
                      [](const wire::Removal& one) { return std::tuple(one.id, one.in_image, one.address); });
    std::vector<uint32_t> addresses;
    wire::Plan header = {};
    header.unwind_header = rows_.write(image_, addresses);
    UnwindRows hop_rows;
    for (const auto& [hop, original] : hops_) {
        hop_rows.row(hop, original, 0);
        hop_rows.end_group(hop + 1);
    }
    header.hop_unwind_header = hop_rows.write(image_, addresses, &distances_);

    std::vector<uint8_t> plan(sizeof header);
    const auto bytes_in = [](const auto&... lists) { return (std::span(lists).size_bytes() + ...); };
    plan.reserve(page_size + bytes_in(image_, removals_, distances_, addresses, patches_, moved_, counting) +
                 counting.size() * sizeof(uint64_t));
    plan.insert(plan.end(), image_.begin(), image_.end());
    image_ = std::vector<uint8_t>();
    header.segments = append_list(plan, segments);
    header.removals = append_list(plan, removals_);
    header.kept_size = static_cast<uint32_t>(plan.size());
    header.distances = append_list(plan, distances_);
    header.addresses = append_list(plan, addresses);
    header.patches = append_list(plan, patches_);
    header.moved = append_list(plan, moved_);
    header.counting = append_list(plan, counting);
    header.hits_offset = static_cast<uint32_t>((plan.size() + cache_line - 1) / cache_line * cache_line);
    plan.resize(header.hits_offset + sizeof(wire::Hits) + counting.size() * sizeof(uint64_t));
    std::memcpy(plan.data(), &header, sizeof header);
    return plan;
}

}  // namespace fulcrum::binary
