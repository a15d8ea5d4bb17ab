// The instructions of trampolines, and of the patches that lead to them. A patch replaces one instruction with b or bl.
#include <sys/auxv.h>
#include <sys/mman.h>

#include "binary/patch/trampolines.h"
#include "cpu/binary/operands.h"

namespace fulcrum::binary {
namespace {

constexpr unsigned link = unwind::link_register;

// To the instruction that follows.
constexpr a64::Word jump_on = a64::b | 1;
constexpr a64::Word call_on = a64::bl | 1;

a64::Word original_of(const ElfFile& file, const Instruction& instruction) {
    return a64::word_in(code_in(file, {instruction.address, instruction.end()}));
}

// The runtime completes the address, so that data need not be within any reach.
void emit_address(std::vector<uint8_t>& image, std::vector<uint32_t>& addresses, unsigned into, uint64_t address) {
    append<a64::Word>(image, 0x58000040 | into);  // ldr into, . + 8
    append<a64::Word>(image, a64::b | 3);
    addresses.push_back(static_cast<uint32_t>(image.size()));
    append(image, address);
}

}  // namespace

// The call that takes its place changes x30 first.
bool can_divert(const Instruction& call) { return call.calls() && call.hint != Hint::through_link; }

void Trampolines::emit_jump() { append(image_, jump_on); }

// No conditional branch reaches further than a mebibyte.
void Trampolines::emit_branch(const Instruction& branch) {
    const uint32_t begun = begin_way_taken(branch);
    emit_jump();
    end_way_taken(begun);
}

uint32_t Trampolines::begin_way_taken(const Instruction& branch) {
    const a64::Word word = original_of(file_, branch);
    const bool tests_flags = !a64::bit(word, 29);
    const bool tests_bit = a64::bit(word, 25);
    // Both "always" and its opposite always branch.
    const bool is_always = tests_flags && a64::bits(word, 1, 3) == 7;
    const a64::Word opposite = (word & (tests_bit ? 0xfff8001f : 0xff00001f)) ^ (tests_flags ? 1 : 1 << 24);
    append(image_, is_always ? a64::Word{0x3500001f} : opposite);  // cbnz wzr
    return here() - sizeof word;
}

void Trampolines::end_way_taken(uint32_t begun) {
    const a64::Word word = a64::word_in(image_, begun) | (here() - begun) / 4 << 5;
    std::ranges::copy(a64::bytes_of(word), &image_[begun]);
}

void Trampolines::emit_copy(const Instruction& instruction) {
    const a64::Word word = original_of(file_, instruction);
    const unsigned result = a64::rd(word);
    if (a64::is_adr(word) || a64::is_adrp(word)) {
        emit_address(image_, addresses_, result, a64::address_made_by(word, instruction.address));
    } else if (a64::is_literal_load(word)) {
        constexpr std::array<a64::Word, 3> loads = {0xb9400000, 0xf9400000, 0xb9800000};  // ldr w, ldr x, ldrsw
        emit_address(image_, addresses_, result, instruction.target);
        append(image_, loads.at(a64::bits(word, 30, 2)) | result << 5 | result);
    } else {
        append(image_, word);
    }
}

void Trampolines::emit_moved_call(const Instruction& call) {
    emit_address(image_, addresses_, link, call.end());
    emit_jump_to_callee(call);
}

// From a page that is not guarded, br may arrive at any landing mark that blr may.
void Trampolines::emit_jump_to_callee(const Instruction& call) {
    constexpr a64::Word links = 1 << 21;
    call.flow == Flow::call ? emit_jump_to_module(call.target) : append(image_, original_of(file_, call) & ~links);
}

void Trampolines::emit_probe(const ProbeCall& probe, uint32_t original, uint32_t /*pushed*/) {
    rows_.row(here(), original, 0);
    allow_muting(probe);
    append(image_, a64::nop);               // Only this may become a jump while threads run.
    append<a64::Word>(image_, 0xa9bf7bf0);  // stp x16, x30, [sp, #-16]!
    rows_.row(here(), original, 16);
    append<a64::Word>(image_, 0x52800010 | a64::bits(probe.word, 0, 16) << 5);   // mov w16, #low
    append<a64::Word>(image_, 0x72a00010 | a64::bits(probe.word, 16, 16) << 5);  // movk w16, #high, lsl #16
    // The image follows its Plan, which begins a page.
    const a64::Word pages = -static_cast<a64::Word>((sizeof(wire::Plan) + here()) / 4096);
    const auto slot = static_cast<a64::Word>(sizeof(wire::Plan) / 8 + static_cast<size_t>(probe.routine));
    append<a64::Word>(image_, 0x90000000 | a64::bits(pages, 0, 2) << 29 | a64::bits(pages, 2, 19) << 5 | link);  // adrp
    append<a64::Word>(image_, 0xf9400000 | slot << 10 | link << 5 | link);  // ldr x30, [x30, #routine]
    append<a64::Word>(image_, 0xd63f03c0);                                  // blr x30
    append<a64::Word>(image_, 0xa8c17bf0);                                  // ldp x16, x30, [sp], #16
    rows_.row(here(), original, 0);
}

void Trampolines::align_loop() {
    constexpr uint32_t fetched_together = 32;
    while (here() % fetched_together != 0) append(image_, a64::nop);
}

void Trampolines::lead_window_to(uint32_t to_image, const FunctionBody& body, const Window& window) {
    patch(body[window.first].address, a64::bytes_of(jump_on), to_image);
}

// Only b has the reach to be asked this.
void Trampolines::lead_branch_to(uint32_t to_image, const Instruction& branch, uint32_t /*hop*/) {
    patch(branch.address, a64::bytes_of(jump_on), to_image);
}

void Trampolines::lead_call_to(uint32_t to_image, const Instruction& call) {
    patch(call.address, a64::bytes_of(call_on), to_image);
}

wire::Removal Trampolines::removal_of(const wire::Patch& patch) {
    return {0, 0, patch.address, false, patch.size, patch.original};
}

// A file says in a note that all of its code has landing marks. Linkers put that property first.
uint32_t Trampolines::guard_of_code(const ElfFile& file) {
    constexpr size_t note_header = 16;
    unwind::Cursor note(file.contents(".note.gnu.property"));
    note.take(note_header);
    const bool has_features =
        note.fixed<uint32_t>() == GNU_PROPERTY_AARCH64_FEATURE_1_AND && note.fixed<uint32_t>() == 4;
    const bool is_marked = has_features && (note.fixed<uint32_t>() & GNU_PROPERTY_AARCH64_FEATURE_1_BTI) != 0;
    return is_marked && (getauxval(AT_HWCAP2) & HWCAP2_BTI) != 0 ? PROT_BTI : 0;
}

}  // namespace fulcrum::binary
