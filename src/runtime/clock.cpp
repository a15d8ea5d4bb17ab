#include "runtime/clock.h"

#include <elf.h>
#include <sys/auxv.h>

#include <ctime>
#include <string_view>

#include "cpu/runtime/context.h"
#include "wire/syscall.h"

namespace fulcrum::runtime {
namespace {

int (*read_clock)(clockid_t, timespec*) = [](clockid_t clock, timespec* time) {
    return static_cast<int>(raw_syscall(SYS_clock_gettime, clock, time));
};
long (*read_processor)(unsigned*, unsigned*, void*) = [](unsigned* processor, unsigned* node, void* unused) {
    return raw_syscall(SYS_getcpu, processor, node, unused);
};

Nanos read(clockid_t clock) {
    timespec time = {};
    read_clock(clock, &time);
    return from_timespec(time);
}

}  // namespace

// The vDSO is mapped whole, section headers included. dlopen would find it too, but allocates.
void find_vdso_functions() {
    auto* image = reinterpret_cast<char*>(getauxval(AT_SYSINFO_EHDR));
    if (image == nullptr) return;
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(image);
    const auto* sections = reinterpret_cast<const Elf64_Shdr*>(image + header.e_shoff);
    for (size_t i = 0; i < header.e_shnum; ++i) {
        if (sections[i].sh_type != SHT_DYNSYM) continue;
        const auto* symbols = reinterpret_cast<const Elf64_Sym*>(image + sections[i].sh_offset);
        for (size_t j = 0; j < sections[i].sh_size / sizeof(Elf64_Sym); ++j) {
            const std::string_view name = image + sections[sections[i].sh_link].sh_offset + symbols[j].st_name;
            char* code = image + sections[i].sh_offset - sections[i].sh_addr + symbols[j].st_value;
            if (name == vdso_clock_gettime) read_clock = reinterpret_cast<decltype(read_clock)>(code);
            if (name == vdso_getcpu) read_processor = reinterpret_cast<decltype(read_processor)>(code);
        }
    }
}

Nanos now() { return read(CLOCK_MONOTONIC); }
Nanos thread_processor_time() { return read(CLOCK_THREAD_CPUTIME_ID); }

unsigned current_processor() {
    unsigned processor = 0;
    read_processor(&processor, nullptr, nullptr);
    return processor;
}

}  // namespace fulcrum::runtime
