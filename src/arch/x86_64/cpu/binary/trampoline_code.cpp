// The instructions of trampolines, and of the patches that lead to them.
#include "binary/patch/trampolines.h"

namespace fulcrum::binary {
namespace {

constexpr uint8_t long_jump = 0xe9;
constexpr uint8_t short_jump = 0xeb;
constexpr uint8_t long_call = 0xe8;

template <class... Values>
std::array<uint8_t, sizeof...(Values)> code_of(Values... values) {
    return {static_cast<uint8_t>(values)...};
}

// With a distance of 0.
template <class... Values>
auto reaching(Values... opcode) {
    return code_of(opcode..., 0, 0, 0, 0);
}

uint8_t opcode_of(const ElfFile& file, const Instruction& branch) {
    return code_in(file, {branch.address, branch.end()})[branch.field - 1];
}
uint8_t condition_of(const ElfFile& file, const Instruction& branch) { return opcode_of(file, branch) & 0x0f; }

}  // namespace

bool can_divert(const Instruction& call) {
    constexpr uint8_t through_slot_size = 6;
    return call.field_size == 4 &&
           (call.flow == Flow::call || (call.flow == Flow::indirect_call && call.length == through_slot_size));
}

void Trampolines::emit_jump() { append(image_, reaching(long_jump)); }

void Trampolines::emit_branch(const Instruction& branch) {
    append(image_, reaching(0x0f, 0x80 | condition_of(file_, branch)));
}

uint32_t Trampolines::begin_way_taken(const Instruction& branch) {
    append(image_, code_of(0x70 | (condition_of(file_, branch) ^ 1), 0));
    return here();
}

void Trampolines::end_way_taken(uint32_t begun) { image_[begun - 1] = static_cast<uint8_t>(here() - begun); }

void Trampolines::emit_copy(const Instruction& instruction) {
    const std::span<const uint8_t> code = code_in(file_, {instruction.address, instruction.end()});
    const uint32_t start = here();
    image_.insert(image_.end(), code.begin(), code.end());
    if (instruction.field == 0) return;
    const uint32_t distance = instruction.target - here();
    std::memcpy(&image_[start + instruction.field], &distance, sizeof distance);
    distances_.push_back(start + instruction.field);
}

// r11 is free at any call of another module, since the PLT may use it.
void Trampolines::emit_moved_call(const Instruction& call) {
    append(image_, reaching(0x4c, 0x8d, 0x1d));  // lea return_address(%rip), %r11
    aim_at_module(here(), call.end());
    append(image_, code_of(0x41, 0x53));  // push %r11
    rows_.row(here(), call.address, sizeof(uint64_t));
    emit_copy(call);
    constexpr uint8_t from_call_to_jump = 0x10;
    image_.back() += from_call_to_jump;
}

void Trampolines::emit_jump_to_callee(const Instruction& call) {
    call.flow == Flow::call ? emit_jump() : append(image_, reaching(0xff, 0x25));
    aim_at_module(here(), call.target);
}

void Trampolines::emit_probe(const ProbeCall& probe, uint32_t original, uint32_t pushed) {
    using patching::red_zone;
    rows_.row(here(), original, pushed);
    // The short jump that mutes it must lie within one aligned word.
    if (here() % 8 == 7) image_.push_back(0x90);
    allow_muting(probe);
    append(image_, code_of(0x48, 0x8d, 0x64, 0x24, -red_zone));  // lea -128(%rsp), %rsp
    rows_.row(here(), original, pushed + red_zone);
    image_.push_back(0x68);  // push $word
    append(image_, probe.word);
    rows_.row(here(), original, pushed + red_zone + sizeof(uint64_t));
    append(image_, reaching(0xff, 0x15));  // call *routine(%rip)
    aim(here(), sizeof(uint64_t) * static_cast<size_t>(probe.routine));
}

void Trampolines::align_loop() { image_.resize((here() + cache_line - 1) / cache_line * cache_line, 0xcc); }

void Trampolines::lead_window_to(uint32_t to_image, const FunctionBody& body, const Window& window) {
    const uint32_t address = body[window.first].address;
    patch(window.hop != 0 ? window.hop : address, reaching(long_jump), to_image);
    if (window.hop == 0) return;
    hops_[window.hop] = address;
    patch(address, code_of(short_jump, window.hop - (address + short_jump_size)));
}

// Patches begin with the opcode, so that a thread can be held at one while it is undone.
void Trampolines::lead_branch_to(uint32_t to_image, const Instruction& branch, uint32_t hop) {
    const uint32_t place = branch.address + branch.field - 1;
    const uint8_t opcode = opcode_of(file_, branch);
    if (hop != 0) {
        patch(hop, reaching(long_jump), to_image);
        hops_[hop] = branch.target;
        patch(place, code_of(opcode, hop - branch.end()));
    } else if (branch.flow == Flow::branch) {
        patch(place - 1, reaching(0x0f, opcode), to_image);
    } else {
        patch(place, reaching(opcode), to_image);
    }
}

void Trampolines::lead_call_to(uint32_t to_image, const Instruction& call) {
    constexpr uint8_t harmless_prefix = 0x67;
    call.flow == Flow::call ? patch(call.address + call.field - 1, reaching(long_call), to_image)
                            : patch(call.address, reaching(harmless_prefix, long_call), to_image);
}

wire::Removal Trampolines::removal_of(const wire::Patch& patch) {
    wire::Removal removal = {0, 0, patch.address, false, patch.size, patch.original};
    // The fewer bytes it has, the more often they lie within one word.
    if (patch.size == long_jump_size && patch.original[0] == long_call && patch.bytes[0] == long_call) {
        std::shift_left(removal.bytes.begin(), removal.bytes.end(), 1);
        ++removal.address;
        --removal.size;
    }
    return removal;
}

uint32_t Trampolines::guard_of_code(const ElfFile& /*file*/) { return 0; }

}  // namespace fulcrum::binary
