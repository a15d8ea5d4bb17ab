#include "collect/sample/clue_reader.h"

#include <fmt/format.h>
#include <netdb.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

#include <filesystem>

#include "binary/polling_loop.h"
#include "collect/metrics/machine_readings.h"

namespace fulcrum::collect {
namespace {

using recording::Clues;
using recording::KernelEntry;

std::string peer_at(std::string_view bytes) {
    sockaddr_storage address = {};
    const size_t size = bytes.copy(reinterpret_cast<char*>(&address), sizeof address - 1);
    std::array<char, NI_MAXHOST> host = {};
    std::array<char, NI_MAXSERV> port = {};
    if (address.ss_family == AF_UNIX) {
        const char* path = reinterpret_cast<const sockaddr_un&>(address).sun_path;
        return path[0] != '\0' ? path : path[1] != '\0' ? fmt::format("@{}", path + 1) : "a socket";
    }
    if (getnameinfo(reinterpret_cast<const sockaddr*>(&address), size, host.data(), host.size(), port.data(),
                    port.size(), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return "a socket";
    return fmt::format(fmt::runtime(address.ss_family == AF_INET6 ? "[{}]:{}" : "{}:{}"), host.data(), port.data());
}

std::vector<uint64_t> locks_in(const wire::HeldLocks& slots) {
    std::vector<uint64_t> locks;
    std::ranges::remove_copy(slots, std::back_inserter(locks), 0);
    return locks;
}

// The numbers of pipes and sockets mean nothing later.
std::string plain_target(const std::string& name) {
    return name.starts_with("pipe:[") ? "a pipe" : name.starts_with("socket:[") ? "a socket" : name;
}

// Its third argument is their number.
bool moves_bytes(long call) {
    return std::ranges::count(std::array{SYS_read, SYS_write, SYS_pread64, SYS_pwrite64, SYS_sendto, SYS_recvfrom},
                              call) != 0;
}

bool is_static_data(const Module& module, uint64_t address) {
    return module.file && std::ranges::any_of(module.file->segments(), [&](const GElf_Phdr& segment) {
               return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 &&
                      address - segment.p_vaddr < segment.p_memsz;
           });
}

}  // namespace

std::string name_of_descriptor(std::string_view bytes, bool is_address) {
    return is_address ? peer_at(bytes) : std::string(bytes);
}

const binary::SampledCode& ClueReader::examine(recording::Id frame) {
    const auto [entry, added] = by_frame_.try_emplace(frame);
    const auto [module, address, time] = recorder_.code_of(frame);
    if (!added || !module->file || module->file->has_changed()) return entry->second;
    const unwind::Bytes code = module->file->segment_at(address);
    if (binary::polling_loop_around({code.data, code.size}, code.address, address))
        recorder_.writer().write(recording::PollingFrame{{}, frame});
    return entry->second = binary::examine_sampled_code({code.data, code.size}, code.address, address);
}

recording::Id ClueReader::name_of_call(long number) {
    const std::string_view name = binary::system_call_name(number);
    return name.empty() ? 0 : recorder_.name(name);
}

recording::Id ClueReader::name_of_target(int tid, uint64_t descriptor) {
    std::error_code ignored;
    const std::string path = std::filesystem::read_symlink(proc_path(tid, fmt::format("fd/{}", descriptor)), ignored);
    return path.empty() || !has_room_for_target() ? 0 : recorder_.name(plain_target(path));
}

bool ClueReader::has_become_common(const Process& process, uint64_t address) {
    constexpr uint64_t named = UINT64_MAX;
    constexpr size_t most_counted = 100'000;
    if (process.threads.size() < 2) return false;
    if (data_counts_.size() > most_counted) data_counts_.clear();
    uint64_t& count = data_counts_[{process.pid, address}];
    if (count == named || ++count < 3 + ++data_total_ / 200) return false;
    count = named;
    return true;
}

bool ClueReader::name_static_data(const Process& process, uint64_t address) {
    for (const auto& [module, bias] : process.biases) {
        if (!is_static_data(*module, address - bias)) continue;
        recorder_.symbolizer().name_data(*module, bias, process.pid, address);
        return true;
    }
    return false;
}

// If no module has it, it is counted anew, since its module may not have been met yet.
void ClueReader::name_lock(const Process& process, uint64_t address) {
    if (has_become_common(process, address) && !name_static_data(process, address))
        data_counts_[{process.pid, address}] = 0;
}

Clues ClueReader::of_sample(Process& process, const Stack& stack, const wire::Glimpse& glimpse, bool in_kernel,
                            std::string_view descriptor) {
    const unwind::Registers& registers = glimpse.registers;
    const recording::Id frame = stack.frames.empty() ? 0 : stack.frames.back();
    const SampledFrame leaf = recorder_.code_of(frame);
    const uint64_t bias = registers[unwind::program_counter] - leaf.address;
    // The innermost frame may have been left out, as the runtime's and the interpreter's are.
    const bool has_code = leaf.module != nullptr && bias % page_size() == 0;
    if (has_code) process.biases[leaf.module] = bias;
    // In a large program most addresses are met only once, and are not worth decoding.
    static const binary::SampledCode unknown;
    const binary::SampledCode& code = has_code && (in_kernel || leaf.time != 0) ? examine(frame) : unknown;

    Clues clues = {.processor = glimpse.processor + 1, .locks = locks_in(glimpse.locks)};
    if (const auto call = in_kernel ? binary::system_call_in(code, registers) : std::nullopt) {
        clues.entry = KernelEntry::system_call;
        clues.call = call->number ? name_of_call(*call->number) : 0;
        clues.address = call->first_argument.value_or(0);
        clues.amount = std::max<int64_t>(call->result.value_or(-1), -1) + uint64_t{1};
        if (!descriptor.empty() && has_room_for_target())
            clues.target = recorder_.name(plain_target(name_of_descriptor(descriptor, glimpse.is_address)));
        // From outside there is no result yet, but the call cannot move more than it asks for.
        if (!call->result && moves_bytes(call->number.value_or(-1))) {
            clues.amount = call->third_argument + 1;
            clues.target = name_of_target(process.pid, clues.address);
        }
        if (call->number == SYS_futex && call->first_argument) name_lock(process, clues.address);
    } else if (in_kernel) {
        clues.entry = KernelEntry::page_fault;
        clues.address = code.next ? code.next->address(registers) : 0;
        clues.flags = code.next && code.next->is_written ? Clues::writes : 0;
    } else if (code.slow) {
        clues.address = code.slow->address(registers);
        clues.flags = (code.slow->is_written ? Clues::writes : 0) | (code.slow->is_atomic ? Clues::is_atomic : 0);
        if (has_become_common(process, clues.address) && !name_static_data(process, clues.address))
            recorder_.symbolizer().name_data(*leaf.module, {leaf.address, clues.address, code.slow->base, registers},
                                             process.pid);
    }
    if (((glimpse.denormals.floats & code.operands.floats) | (glimpse.denormals.doubles & code.operands.doubles)) != 0)
        clues.flags |= Clues::has_denormal;
    return clues;
}

Clues ClueReader::of_wait(Process& process, Thread& thread, const BlockedAt& at) {
    wire::HeldLocks slots = {};
    const iovec here = {slots.data(), sizeof slots};
    const iovec there = {reinterpret_cast<void*>(thread.held_locks), sizeof slots};
    if (thread.held_locks != 0) process_vm_readv(thread.tid, &here, 1, &there, 1, 0);
    Clues clues = {.entry = KernelEntry::page_fault, .locks = locks_in(slots)};
    if (at.system_call < 0) return clues;

    clues.entry = KernelEntry::system_call;
    clues.call = name_of_call(at.system_call);
    if (at.system_call == SYS_futex) {
        clues.address = at.first_argument;
        name_lock(process, clues.address);
    }
    if (at.system_call != SYS_fsync && at.system_call != SYS_fdatasync) return clues;

    clues.target = name_of_target(thread.tid, at.first_argument);
    // One long fsync blocks many times too.
    const uint64_t writes = sum_after(read_file(task_path(process.pid, thread.tid, "io")).value_or(""), "syscw").first;
    clues.amount = std::exchange(thread.waits.writes_at_sync, writes) != writes ? 1 : 0;
    return clues;
}

}  // namespace fulcrum::collect
