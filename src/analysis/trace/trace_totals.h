// Reads the trace stream, and hands each record to what adds it up.
#pragma once

#include "analysis/devices/device_totals.h"
#include "analysis/profile.h"
#include "analysis/source.h"
#include "analysis/trace/call_totals.h"
#include "analysis/trace/lock_totals.h"
#include "analysis/trace/memory_totals.h"

namespace fulcrum::analysis {

class TraceTotals {
public:
    // `profile` must have its `trace`.
    TraceTotals(Profile& profile, const Filter& filter);

    void add(Source& source);
    void finish();

private:
    size_t thread_row(recording::Id thread);
    void take(const recording::CallBlock& block);
    void take(const recording::Operation& operation);
    void take(const recording::Note& note);
    void take(const recording::ThreadEvent& event);
    void take(const recording::ImageEnded& ended);
    void take(const recording::Team& team);
    void take(const recording::KokkosUse& use);
    void take(const recording::DeviceWork& work) { devices_.add(work); }
    void add_file_use(const recording::Operation& operation, size_t site);
    void add_placement(const recording::Operation& operation, size_t site);

    Profile& profile_;
    Trace& trace_;
    CallTotals calls_;
    CallTotals regions_;
    Sites sites_;
    LockTotals locks_;
    DeviceTotals devices_;
    MemoryTotals memory_;
    std::map<std::tuple<std::string_view, std::string_view, size_t>, size_t> file_rows_;

    const Source* source_ = nullptr;
    const Catalog* catalog_ = nullptr;
    std::unordered_map<recording::Id, size_t> thread_rows_;
    Nanos latest_ = 0;
};

}  // namespace fulcrum::analysis
