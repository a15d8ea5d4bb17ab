#include "runtime/python_frames.h"

#include <dlfcn.h>

#include <algorithm>

#include "runtime/plugins/dynamic_tables.h"
#include "runtime/plugins/host.h"
#include "runtime/process.h"
#include "runtime/thread.h"

namespace fulcrum::runtime {
namespace {

constinit wire::Python python = {};
// It only reads a value of the thread's own.
constinit std::atomic<void* (*)()> own_thread_state = nullptr;

class RingCodes final : public unwind::CodeNumbers {
public:
    explicit RingCodes(ThreadBlock& block) : block_(block), memory_(block.python) {
        if (memory_.codes == 0) memory_.slots = {};
    }

    uint32_t number_of(uint64_t code, uint64_t identity) override {
        size_t index = (identity >> 32) % memory_.slots.size();
        for (; memory_.slots[index].identity != 0; index = (index + 1) % memory_.slots.size()) {
            if (memory_.slots[index].identity == identity) return memory_.slots[index].number;
        }
        const uint32_t number = memory_.codes + 1;
        unwind::PythonCode text;
        if (number == wire::max_python_codes || !read_code(python, block_.space, code, text) ||
            !block_.ring->write(wire::PythonCodeSeen{number}, &text, text.size()))
            return 0;
        memory_.keys[number] = text.key();
        memory_.slots[index] = {identity, number};
        return memory_.codes = number;
    }

private:
    ThreadBlock& block_;
    PythonMemory& memory_;
};

// A program that has the interpreter linked in has code of its own there too.
bool is_only_python(std::string_view path) {
    while (std::ranges::count(path, '/') != 0) path.remove_prefix(1);
    return path.starts_with("python") || path.starts_with("libpython");
}

}  // namespace

bool adopt_python(wire::Library library) {
    const auto tables = DynamicTables::at(library);
    const auto* version = static_cast<const uint64_t*>(find_symbol(library, "Py_Version"));
    const void* runtime = find_symbol(library, "_PyRuntime");
    const auto layout =
        version != nullptr && runtime != nullptr ? unwind::python_layout(*version, runtime) : std::nullopt;
    if (!tables || !layout) {
        warn({"has a Python that fulcrum cannot read, so only its native frames are shown. Use CPython ",
              unwind::known_pythons, "."});
        return false;
    }
    const char* path = tables->path()[0] != '\0' ? tables->path() : process.program_path.data();
    python = {*layout,
              reinterpret_cast<uint64_t>(runtime),
              tables->symbol("_PyRuntime")->st_size,
              reinterpret_cast<uint64_t>(find_symbol(library, "PyCode_Type")),
              reinterpret_cast<uint64_t>(library),
              process.control().python != wire::PythonView::internals && is_only_python(path)};
    own_thread_state = reinterpret_cast<void* (*)()>(const_cast<void*>(library));
    announce_inherited_python();
    return true;
}

const wire::Python& adopted_python() { return python; }

void announce_inherited_python() {
    ThreadBlock* block = own_thread_state != nullptr ? enabled_thread() : nullptr;
    if (block == nullptr) return;
    const InternalScope internal;
    block->ring->write(wire::PythonFound{python});
}

unwind::Walk walk_own_stack(ThreadBlock& block, const unwind::Registers& registers, std::span<wire::Frame> frames) {
    PythonMemory& memory = block.python;
    if (!block.space.begin_walk(registers[unwind::stack_pointer], *block.ring)) block.depth = 0;
    if (own_thread_state.load(std::memory_order_acquire) == nullptr)
        return unwind::walk(registers, block.space, rule_cache(), frames);

    if (memory.codes > wire::max_python_codes * 3 / 4) {
        memory.codes = 0;
        block.depth = 0;
    }
    const unwind::Walk native =
        unwind::walk(registers, block.space, rule_cache(), memory.native, memory.stack_pointers.data());
    const std::span<const wire::Frame> found(memory.native.data(), native.depth);
    // The interpreter is not asked unless it is on the stack, since it may have been unloaded.
    const uint16_t module = block.space.locate(python.own_code).module;
    const bool runs_python =
        module != 0 && std::ranges::any_of(found, [=](auto frame) { return frame.module == module; });
    const auto state = reinterpret_cast<uint64_t>(runs_python ? own_thread_state.load()() : nullptr);
    if (state == 0) {
        std::ranges::copy(found, frames.begin());
        return native;
    }
    RingCodes codes(block);
    return weave(python, block.space, state, {found, memory.stack_pointers.data(), native.end, module}, codes, frames);
}

size_t put_python_in_site(unwind::Memory& memory, std::span<wire::Frame> frames, size_t depth) {
    dl_find_object interpreter;
    const auto own_state = own_thread_state.load(std::memory_order_acquire);
    if (own_state == nullptr || !python.hides_own_code ||
        _dl_find_object(reinterpret_cast<void*>(python.own_code), &interpreter) != 0)
        return depth;
    const auto is_inside = [&](wire::Frame frame) {
        return frame.address >= reinterpret_cast<uint64_t>(interpreter.dlfo_map_start) &&
               frame.address < reinterpret_cast<uint64_t>(interpreter.dlfo_map_end);
    };
    size_t next = std::ranges::find_if(frames.first(depth), is_inside) - frames.begin();
    const auto state = reinterpret_cast<uint64_t>(next != depth ? own_state() : nullptr);
    uint64_t frame = innermost_frame(python, memory, state);
    if (frame == 0) return depth;
    for (; frame != 0 && next + 2 <= frames.size(); frame = calling_frame(python, memory, frame)) {
        frames[next++] = {code_of_frame(python, memory, frame), wire::python_module};
        frames[next++] = {instruction_of_frame(python, memory, frame), wire::python_module};
    }
    return next;
}

}  // namespace fulcrum::runtime
