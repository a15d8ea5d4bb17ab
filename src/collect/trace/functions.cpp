#include "collect/trace/functions.h"

#include "binary/frame_size.h"
#include "binary/names.h"
#include "collect/trace/function_choice.h"

namespace fulcrum::collect {
namespace {

// Probes would be some hundredths of such a call, and at such a rate some ten-thousandths of the run.
constexpr Nanos tiny_call = microsecond;
constexpr Nanos hot_interval = 100 * microsecond;

}  // namespace

using recording::CallableKind;

void TracedFunctions::add_code(const Module& module, binary::AddressRange range, bool is_part) {
    functions_.emplace_back();
    origins_.push_back({&module, range, is_part ? CallableKind::function_part : CallableKind::function, ""});
}

void TracedFunctions::add_import(const char* symbol) {
    functions_.emplace_back();
    origins_.push_back({nullptr, {}, CallableKind::library_call, symbol});
}

void TracedFunctions::define(uint32_t id) {
    const Origin& origin = origins_[id];
    recording::Id& frame = functions_[id].frame;
    if (origin.module == nullptr) {
        frame = recorder_.named_frame(origin.kind, binary::source_name(origin.symbol));
        return;
    }
    frame = recorder_.frame(*origin.module, origin.range.start);
    const auto [category, added] = categories_.try_emplace(origin.module);
    if (added) category->second = category_of_library(origin.module->path);
    if (origin.kind != CallableKind::function || category->second != wire::Category::host)
        recorder_.writer().write(recording::Callable{{}, frame, origin.kind, "", category->second});
}

bool TracedFunctions::judge(uint32_t id, Nanos now) {
    Function& function = functions_[id];
    const Nanos since = std::exchange(function.judged_at, now);
    const bool is_tiny = std::exchange(function.time, 0) < calls_to_judge * tiny_call;
    function.calls = 0;
    if (!throttles_ || id == 0 || !is_tiny || saturating_sub(now, since) > calls_to_judge * hot_interval ||
        throttled_count_ == control_.throttled.size())
        return false;
    function.throttled = true;
    control_.throttled[throttled_count_] = id;
    control_.throttled_count = ++throttled_count_;
    recorder_.writer().write(recording::Throttled{{}, function.frame, now});
    return true;
}

uint64_t TracedFunctions::frame_size(uint32_t id) const {
    const Origin& origin = origins_[id];
    if (origin.module == nullptr) return 0;
    unwind::Cursor code(origin.module->file->segment_at(origin.range.start), origin.range.start);
    return binary::least_frame_size(code.take(origin.range.end - origin.range.start));
}

}  // namespace fulcrum::collect
