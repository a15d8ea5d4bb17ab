#include "collect/remote/languages.h"

#include <fmt/format.h>

namespace fulcrum::collect {
namespace {

// The symbolizer's thread has the module's own handle.
class Exports final : public unwind::Hotspot::Symbols {
public:
    Exports(const Module& module, uint64_t bias) : file_(module.file ? module.file->reopen() : nullptr), bias_(bias) {}

    std::optional<binary::AddressRange> in_file(const char* name) const {
        return file_ ? binary::exported_symbol(*file_, name) : std::nullopt;
    }
    uint64_t address_of(const char* name) const override {
        const auto symbol = in_file(name);
        return symbol ? symbol->start + bias_ : 0;
    }
    unwind::Cursor contents_of(binary::AddressRange symbol) const {
        return {file_->segment_at(symbol.start), symbol.start};
    }

private:
    std::unique_ptr<binary::ElfFile> file_;
    uint64_t bias_;
};

bool is_named_for_python(std::string_view name) { return name.starts_with("python") || name.starts_with("libpython"); }

void meet_python(Process& process, const Module& module, uint64_t bias, Recorder& recorder, wire::PythonView view) {
    const Exports exports(module, bias);
    const auto runtime = exports.in_file("_PyRuntime");
    if (!runtime) return;
    const auto version = exports.in_file("Py_Version");
    std::array<uint64_t, 128> offsets = {};
    for (unwind::Cursor in = exports.contents_of(*runtime); uint64_t & offset : offsets) offset = in.fixed<uint64_t>();
    const auto layout =
        version ? unwind::python_layout(exports.contents_of(*version).fixed<uint64_t>(), offsets.data()) : std::nullopt;
    if (!layout) {
        return recorder.warn("limits of plugins",
                             fmt::format("{} has a Python that fulcrum cannot read, so only its native frames are "
                                         "shown. Use CPython {}.",
                                         process.name, unwind::known_pythons));
    }
    if (RemoteMemory(process.pid).word_at(version->start + bias) == 0) {
        return recorder.warn("processes whose memory cannot be read",
                             fmt::format("{} has only native frames. {}", process.name, why_memory_is_closed()));
    }
    process.python = {*layout,
                      runtime->start + bias,
                      runtime->end - runtime->start,
                      exports.address_of("PyCode_Type"),
                      exports.address_of("PyGILState_GetThisThreadState"),
                      view != wire::PythonView::internals && is_named_for_python(file_name(module.path))};
}

// Its tables are filled in only once it has been loaded.
void miss_jvm(Process& process, const Mapping& mapping, Recorder& recorder) {
    constexpr unsigned most_looks = 20;
    uint64_t ignored = 0;
    const bool is_readable = RemoteMemory(process.pid).read(mapping.start, ignored);
    if (is_readable && ++process.looks_for_jvm < most_looks) return process.code.meet_again(mapping);
    recorder.warn("limits of plugins", fmt::format("The Java methods of {} are not named. {}", process.name,
                                                   is_readable ? "fulcrum cannot read its JVM. Use HotSpot 17 to 25."
                                                               : why_memory_is_closed()));
}

}  // namespace

void meet_jvm(Process& process, const Module& module, uint64_t bias) {
    if (!module.path.ends_with("/libjvm.so") || process.jit.names().hotspot() != nullptr) return;
    RemoteMemory memory(process.pid);
    if (const auto java = unwind::Hotspot::read(memory, Exports(module, bias))) process.jit.names().adopt(*java);
}

void look_for_languages(Process& process, int tid, Recorder& recorder, wire::PythonView view) {
    if (process.has_runtime) return;
    const std::vector<Mapping> added = process.code.take_new_mappings();
    // Python may be linked into any program.
    const std::string program = added.empty() ? "" : program_of(tid);
    for (const Mapping& mapping : added) {
        const std::string name = file_name(mapping.path);
        const bool may_be_python =
            view != wire::PythonView::off && !process.python && (mapping.path == program || is_named_for_python(name));
        if (!may_be_python && !name.starts_with("libjvm.so")) continue;
        const RemoteCode::Location found = process.code.locate(mapping.start, tid, recorder.modules());
        if (found.module == nullptr) continue;
        if (may_be_python) meet_python(process, *found.module, found.bias, recorder, view);
        meet_jvm(process, *found.module, found.bias);
        if (!may_be_python && process.jit.names().hotspot() == nullptr) miss_jvm(process, mapping, recorder);
    }
}

}  // namespace fulcrum::collect
