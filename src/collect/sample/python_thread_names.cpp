#include "collect/sample/python_thread_names.h"

#include "collect/remote/remote_memory.h"

namespace fulcrum::collect {
namespace {

// Reads objects of CPython 3.11 to 3.13, with the GIL. The offsets are from those versions' internal headers.
class PythonObjects {
public:
    PythonObjects(const wire::Python& python, int tid) : python_(python), memory_(tid) {}

    // Such a thread's outermost frame is a method of its threading.Thread.
    std::string name_of_thread(int own_tid) {
        constexpr uint64_t first_local = 72;
        constexpr size_t deepest = 1 << 14;
        uint64_t frame = innermost_frame(python_, memory_, find_thread_state(python_, memory_, own_tid));
        for (size_t depth = 0; depth < deepest && calling_frame(python_, memory_, frame) != 0; ++depth)
            frame = calling_frame(python_, memory_, frame);
        const uint64_t name = memory_.word_at(code_of_frame(python_, memory_, frame) + python_.layout.code_name);
        if (text_of(name) != "Thread._bootstrap") return "";
        return text_of(attribute(memory_.word_at(frame + first_local), "_name"));
    }

private:
    // With no values, they stand beside the keys.
    struct Attributes {
        uint64_t keys = 0;
        uint64_t values = 0;
    };

    std::string text_of(uint64_t string) {
        std::array<char, 128> text = {};
        return {text.data(), unwind::read_string(python_.layout, memory_, string, text)};
    }

    // An instance has a dictionary, or only values for the keys that its type has.
    Attributes attributes_of(uint64_t object) {
        const unsigned version = python_.layout.minor_version;
        const uint64_t type = memory_.word_at(object + 8);
        const uint64_t dictionary = memory_.word_at(object - 24);
        if (dictionary != 0 && dictionary % 2 == 0)
            return {memory_.word_at(dictionary + 32), memory_.word_at(dictionary + 40)};
        return {memory_.word_at(type + (version == 11 ? 872 : 880)), version == 11   ? memory_.word_at(object - 32)
                                                                     : version == 12 ? dictionary + 1
                                                                                     : object + 16};
    }

    uint64_t attribute(uint64_t object, std::string_view name) {
        constexpr uint64_t most_entries = 256;
        const auto [keys, values] = attributes_of(object);
        const bool has_hashes = memory_.number_at(keys + 10, 1) == 0;
        const uint64_t entries = keys + 32 + (uint64_t{1} << memory_.number_at(keys + 9, 1) % 32);
        for (uint64_t i = 0; i < std::min(memory_.word_at(keys + 24), most_entries); ++i) {
            const uint64_t key = has_hashes ? entries + 24 * i + 8 : entries + 16 * i;
            if (text_of(memory_.word_at(key)) != name) continue;
            return memory_.word_at(values == 0 ? key + 8
                                               : values + (python_.layout.minor_version == 13 ? 8 : 0) + 8 * i);
        }
        return 0;
    }

    const wire::Python& python_;
    RemoteMemory memory_;
};

}  // namespace

// Often while a thread is new to us, since it may be short-lived, and then ever more rarely.
void PythonThreadNames::step(Nanos now, bool has_drained) {
    constexpr Nanos longest_rest = 10 * second;
    size_t looks_left = has_drained ? 8 : 0;
    for (auto& [pid, process] : run_.registry.processes()) {
        if (!process.python || process.python->layout.minor_version > 13 || process.python->layout.is_free_threaded())
            continue;
        for (auto& [tid, thread] : process.threads) {
            if (looks_left == 0) return;
            if (tid == pid || now < thread.python_name.due) continue;
            --looks_left;
            thread.python_name.rest = std::clamp(3 * thread.python_name.rest, 5 * millisecond, longest_rest);
            thread.python_name.due = now + thread.python_name.rest;
            const std::string name = PythonObjects(*process.python, tid).name_of_thread(thread.own_tid);
            if (name.empty()) continue;
            thread.track->name_for_good(name);
            if (thread.track->record.id != 0) run_.recorder.introduce(*thread.track);
        }
    }
}

}  // namespace fulcrum::collect
