// Turns observed stacks into records: interns frames and stacks, and keeps to the time window that was asked for.
#pragma once

#include <tsl/robin_map.h>

#include <unordered_map>

#include "base/pair_hash.h"
#include "collect/naming/jit_names.h"
#include "collect/naming/symbolizer.h"
#include "unwind/walker.h"

namespace fulcrum::collect {

// Frames, outermost first. 0 stands for one of the runtime's own, which is left out of the recording.
struct Stack {
    std::vector<recording::Id> frames;
    unwind::WalkEnd end = unwind::WalkEnd::outermost;
};

// One thread as the recording knows it.
struct Track {
    recording::Thread record;
    bool written = false;

    // Its last stack as frame and node, most of which the next one will share.
    std::vector<std::pair<recording::Id, recording::Id>> path;
    uint32_t path_generation = 0;

    bool keeps_name = false;

    void rename(const std::string& name) {
        if (keeps_name) return;
        written = written && name == record.name;
        record.name = name;
    }
    // The program's own name for it goes before the kernel's.
    void name_for_good(const std::string& name) {
        keeps_name = false;
        rename(name);
        keeps_name = true;
    }
};

// Addresses in no module mean something only within one process.
struct JitFrames {
    struct Known {
        recording::Id frame = 0;
        uint64_t version = 0;
        uint64_t identity = 0;
        std::vector<binary::JitPlace> places;
    };

    int pid = 0;
    int own_pid = 0;
    std::shared_ptr<JitNames> shared_names;        // Null until they are needed.
    std::unordered_map<uint64_t, Known> by_frame;  // By the bits of a wire::Frame.

    JitNames& names() {
        if (shared_names == nullptr) shared_names = std::make_shared<JitNames>(pid, own_pid);
        return *shared_names;
    }
};

class Recorder {
public:
    Recorder(const std::string& path, const std::string& runtime_path, Symbolizer::Listener listener);

    recording::Writer& writer() { return writer_; }
    Modules& modules() { return modules_; }
    Symbolizer& symbolizer() { return symbolizer_; }

    Nanos origin() const { return origin_; }
    Nanos processor_time() const { return processor_time_; }

    // Samples count from `start` until the window is closed.
    void open_window(Nanos start);
    void close_window(Nanos now);
    // Stacks may be sampled for only a part of the window.
    void limit_samples(Nanos from, Nanos until) { samples_between_ = {from, until}; }
    bool in_window(Nanos time) const { return time >= window_start_; }

    Nanos window_start() const { return window_start_; }

    // A trace has no samples unless it asks for them.
    void ignore_samples() { takes_samples_ = false; }
    bool takes_samples() const { return takes_samples_; }

    // Gives the thread its id, and writes its record if that has changed.
    void introduce(Track& track);
    recording::Id new_queue_id() { return ++queue_count_; }
    recording::Id name(std::string_view text);
    size_t name_count() const { return names_.size(); }
    recording::Id named_frame(recording::CallableKind kind, std::string_view name,
                              wire::Category category = wire::Category::host);

    recording::Id frame(const Module& module, uint64_t address);
    // `module` is that of `code`, or null.
    recording::Id frame(const Module* module, wire::Frame code, JitFrames& jit);
    // Some JITs write their map only as they exit. Unless the run is over, this is for those that have.
    void name_late_jit_frames(bool is_over);
    // `attached_pid` is that of a process that fulcrum did not start.
    recording::Id frame(const PythonFunction& function, uint32_t instruction, int attached_pid = 0);
    recording::Id label_frame(recording::Label label);
    // Its module is null unless it is native code.
    SampledFrame code_of(recording::Id frame) const { return frame < frames_.size() ? frames_[frame] : SampledFrame(); }
    // Has the machine code of the sampled functions written.
    void list_code(bool is_last);
    // `start` and the place of the code.
    std::string name_after_code(std::string_view start, const Module* module, uint64_t address);

    // `leaf` goes on top of the stack. Either may be empty, but not both.
    void sample(Track& track, const Stack& stack, recording::Label leaf, recording::Activity activity, Nanos time,
                Nanos weight, Nanos spread = 0, const recording::Clues& clues = {});

    void sample_event(Track& track, const Stack& stack, recording::Label leaf, recording::Id event, Nanos time,
                      uint64_t count);

    // For a stack that is no sample's.
    recording::Id stack_id(const Stack& stack) { return intern(loose_track_, stack, recording::Label::none); }
    void command(int pid, Nanos time, std::vector<std::string> words, bool is_opaque);

    // Only the first few warnings on one topic are kept, and each text only once.
    void warn(const std::string& topic, const std::string& text, bool explains_no_result = false);
    void count_lost(uint64_t events) { lost_events_ += events; }

    void flush(Nanos now);

private:
    struct ModuleUse {
        tsl::robin_map<uint64_t, recording::Id, PairHash> frames;
        Nanos self_time = 0;
        bool lines_requested = false;
    };

    struct TextHash : std::hash<std::string_view> {
        using is_transparent = void;
    };
    using Names = std::unordered_map<std::string, recording::Id, TextHash, std::equal_to<>>;

    // The entry for `text`, which is 0 if it is new. Past a limit, all new texts share one.
    Names::value_type& entry_for(Names& names, std::string_view text);
    void name_jit_frame(recording::Id frame, int pid, std::vector<binary::JitPlace> places);
    void forget_stacks();
    void count_self_time(recording::Id frame, Nanos weight);
    recording::Id intern(Track& track, const Stack& stack, recording::Label leaf);

    recording::Writer writer_;
    Modules modules_;
    Symbolizer symbolizer_;
    Nanos origin_;
    Nanos window_start_ = UINT64_MAX;
    std::pair<Nanos, Nanos> samples_between_ = {0, UINT64_MAX};
    Nanos recorded_before_window_ = 0;
    Nanos processor_time_ = 0;
    uint64_t lost_events_ = 0;

    recording::Id frame_count_ = 0;
    recording::Id thread_count_ = 0;
    recording::Id queue_count_ = 0;
    std::vector<ModuleUse> module_uses_;
    std::vector<SampledFrame> frames_;
    std::unordered_map<uint64_t, recording::Id> python_frames_;
    std::map<std::shared_ptr<JitNames>, std::map<recording::Id, wire::Frame>> unnamed_jit_frames_;
    std::map<recording::Label, recording::Id> label_frames_;
    tsl::robin_map<uint64_t, recording::Id, PairHash> nodes_;
    uint32_t generation_ = 0;
    uint64_t flushes_seen_ = 0;
    Nanos faded_at_ = origin_;
    Track loose_track_;
    bool takes_samples_ = true;
    Names names_;
    std::map<std::pair<recording::CallableKind, wire::Category>, Names> named_frames_;
    std::map<std::string, std::set<std::string>> warnings_;
};

}  // namespace fulcrum::collect
