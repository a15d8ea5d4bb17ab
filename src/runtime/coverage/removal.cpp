#include "runtime/coverage/removal.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "runtime/live_code.h"
#include "runtime/memory.h"
#include "runtime/process.h"
#include "wire/syscall.h"

namespace fulcrum::runtime {
namespace {

static_assert(offsetof(wire::ImageHead, hits) == 32 && sizeof(wire::Hits) == cache_line &&
                  static_cast<int>(wire::ProbeRoutine::count_hit) == 3,
              "cpu/runtime/probes.S has these numbers");

using Code = std::array<uint8_t, 6>;

// The kernel has refused to make code writable, and each later hit would only ask again.
std::atomic<bool> is_refused;

// Each page gets back the protection that it had, which the program may have changed to patch itself.
class WritablePages {
public:
    WritablePages(uint64_t address, size_t size, unsigned usual) : usual_(usual) {
        for (uint64_t page = address / page_size() * page_size(), i = 0; page < address + size; page += page_size()) {
            if (is_writable(page)) continue;
            if (raw_syscall(SYS_mprotect, page, page_size(), usual | PROT_WRITE) != 0) is_refused = true;
            changed_[i++] = page;
        }
    }
    ~WritablePages() {
        for (const uint64_t page : changed_) {
            if (page != 0) raw_syscall(SYS_mprotect, page, page_size(), usual_);
        }
    }
    WritablePages(const WritablePages&) = delete;
    WritablePages& operator=(const WritablePages&) = delete;

private:
    unsigned usual_;
    std::array<uint64_t, 2> changed_ = {};
};

constexpr unsigned plain_code = PROT_READ | PROT_EXEC;

bool replace_live(uint64_t address, std::span<const uint8_t> bytes, unsigned protection) {
    const WritablePages pages(address, bytes.size(), protection);
    return !is_refused && replace_instruction(address, bytes);
}

bool replace_unused(uint64_t address, std::span<const uint8_t> bytes, unsigned /*protection*/) {
    write_unused_code(address, bytes);
    return true;
}

Code with_distance_added(Code code, size_t size, uint64_t amount) {
    wire::add_to_distance(code.data() + size, amount);
    return code;
}

using Replace = bool (*)(uint64_t, std::span<const uint8_t>, unsigned);

bool undo_patch(const wire::ImageHead& image, const wire::CountingProbe& probe, Replace replace) {
    const wire::Plan& plan = *image.shared_plan;
    if (probe.patch == wire::CountingProbe::no_patch ||
        std::any_of(image.hits + probe.first, image.hits + probe.end, [](uint64_t hits) { return hits == 0; }))
        return false;
    const wire::Patch& patch = plan.patches.in(&plan)[probe.patch];
    const uint64_t address = image.bias + patch.address;
    const uint64_t to_image = reinterpret_cast<uint64_t>(&image) - image.bias;
    const Code ours = patch.reaches_image ? with_distance_added(patch.bytes, patch.size, to_image) : patch.bytes;
    const unsigned protection = (plan.segments.in(&plan).front().protection | plain_code) & ~PROT_WRITE;
    // It may be undone already, or the program or a debugger may have written there.
    return std::memcmp(reinterpret_cast<void*>(address), ours.data(), patch.size) == 0 &&
           replace(address, {patch.original.data(), patch.size}, protection);
}

void bypass(const wire::ImageHead& image, const wire::CountingProbe& probe, Replace replace) {
    const auto start = reinterpret_cast<uint64_t>(&image);
    const Code shortcut = probe.shortcut_reaches_module
                              ? with_distance_added(probe.shortcut, probe.shortcut_size, image.bias - start)
                              : probe.shortcut;
    if (probe.shortcut_size == 0 ||
        !replace(start + probe.shortcut_address, {shortcut.data(), probe.shortcut_size}, plain_code))
        replace(start + probe.address, patching::jump_over(patching::probe_size), plain_code);
}

}  // namespace

void leave_out_known_probes(const wire::ImageHead& image) {
    const wire::Plan& plan = *image.shared_plan;
    const std::span<const wire::CountingProbe> probes = plan.counting.in(&plan);
    for (size_t i = 0; i < probes.size(); ++i) {
        if (image.hits[i] >= plan.hits().enough && !undo_patch(image, probes[i], replace_unused))
            bypass(image, probes[i], replace_unused);
    }
}

// It uses no thread-local memory, which a thread that was made behind libc's back may lack.
void take_out_probe(uint64_t /*unused*/, uint64_t /*unused*/, const wire::ImageHead& image, uint32_t index) {
    if (is_refused || process.is_sandboxed) return;
    const uint64_t all = ~uint64_t{0};
    uint64_t mask = 0;
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof mask);
    // A probe that finds another thread at work tries again at its next hit.
    if (begin_code_change()) {
        const wire::CountingProbe& probe = image.shared_plan->counting.in(image.shared_plan)[index];
        if (!undo_patch(image, probe, replace_live)) bypass(image, probe, replace_live);
        end_code_change();
    }
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
}

}  // namespace fulcrum::runtime
