// Reads the names and lines of a JVM's methods from its memory, while it runs.
#pragma once

#include "binary/jit_code.h"
#include "collect/remote/remote_memory.h"
#include "unwind/hotspot.h"

namespace fulcrum::collect {

class JavaNames {
public:
    JavaNames(const unwind::Hotspot& java, int pid) : java_(java), pid_(pid), memory_(pid) {}

    const unwind::Hotspot& layout() const { return java_; }
    // Innermost inlined method first. None if it is not the JVM's code, or if the process has gone.
    std::vector<binary::JitPlace> places_at(wire::Frame frame);
    uint64_t identity_at(wire::Frame frame, Nanos now);

private:
    std::vector<binary::JitPlace> compiled_places(uint64_t blob, uint64_t address);
    uint32_t scope_at(uint64_t first, uint64_t end, uint64_t offset);
    std::optional<binary::JitPlace> place_in(uint64_t method, uint32_t index);
    void find_lines(uint64_t table, uint32_t index, binary::JitPlace& place);
    std::string symbol_at(uint64_t symbol);
    std::string located(const std::string& path);
    uint32_t take_number(uint64_t& address);

    unwind::Hotspot java_;
    int pid_;
    RemoteMemory memory_;
    Nanos refreshed_at_ = 0;
    std::map<std::string, std::string> sources_;
};

}  // namespace fulcrum::collect
