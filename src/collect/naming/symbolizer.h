// Names frames on a thread of its own, because debug info can take seconds to load and the rings cannot wait.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>

#include "binary/source_map.h"
#include "collect/naming/listings.h"

namespace fulcrum::collect {

class Symbolizer {
public:
    struct Request {
        recording::Id frame = 0;
        const Module* module = nullptr;
        uint64_t address = 0;
        std::function<void()> task = {};  // In place of all that.
    };

    // Called on the symbolizer's thread for each new frame in a module.
    using Listener = std::function<void(const Module&, binary::SourceMap&, CatalogWriter&, uint64_t address)>;

    Symbolizer(recording::Writer& writer, Listener listener);
    ~Symbolizer();

    void request(const Request& request);

    // The module has time of its own, so its lines are worth reading whatever they cost.
    void request_lines(const Module& module) {
        postpones_lines_ ? postponed_.push_back(&module) : request({0, &module});
    }
    // Until the run is over, since reading them would take a processor from the program.
    void postpone_lines() { postpones_lines_ = true; }

    // For other work with the catalog, which belongs to the symbolizer's thread.
    using Task = std::function<void(CatalogWriter&)>;
    void run(Task task);
    // Ahead of the frames, and waits for it.
    void run_now(const Task& task);
    // "file:line", or without debug info the function and an offset. It waits too.
    std::string place_of(const Module& module, uint64_t address);

    void list_code(std::vector<SampledFrame> frames, bool is_last);
    // The module is loaded at `bias` in the process.
    void name_data(const Module& module, uint64_t bias, uint32_t pid, uint64_t address);
    // For data that is not static, by the pointer through which the module's code reached it.
    void name_data(const Module& module, const binary::DebugInfo::Access& access, uint32_t pid);

    // Returns how many frames are still unnamed after at most `patience`.
    size_t wait(Nanos patience);

    // Drops what has not been named yet.
    void stop();

private:
    void work();
    void request_postponed_lines();
    binary::SourceMap* source_map_of(const Module& module);
    void name_in_module(const Request& request);
    void load_deferred_lines(const Module& module);

    recording::Writer& writer_;
    Listener listener_;
    CatalogWriter catalog_;
    Listings listings_{writer_, catalog_};
    std::map<recording::Id, std::unique_ptr<binary::SourceMap>> source_maps_;
    std::map<recording::Id, std::vector<Request>> named_without_lines_;
    std::set<recording::Id> warned_of_split_files_;
    std::set<recording::Id> changed_modules_;

    // The main thread's.
    bool postpones_lines_ = false;
    std::vector<const Module*> postponed_;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Request> queue_;  // The front stays until it is done.
    bool stopping_ = false;
    std::thread thread_;
};

}  // namespace fulcrum::collect
