// Time in exceptions and in the dynamic loader, and waits that hold up an event loop.
#include "analysis/causes/detector.h"

namespace fulcrum::analysis {
namespace {

class LanguageDetector final : public Detector {
public:
    using Detector::Detector;

    void take(const Seen& seen) override {
        if (!seen.sample.is_running()) {
            if (seen.traits.is_in_callback && seen.traits.service != Service::gil) charge(blocked_loop_, seen);
            return;
        }
        if (seen.traits.service == Service::exception) {
            charge(exceptions_, seen);
        } else if (seen.traits.is_in_loader) {
            charge(loader_, seen);
        } else if (seen.sample.origin.leaf == recording::Label::start_up && seen.sample.weight > usual_start) {
            Sample beyond = seen.sample;
            beyond.weight -= usual_start;
            stakes_.charge(start_, beyond, 0);
            start_in_user_mode_ += seen.clues.amount;
        }
    }

    void conclude(Profile& profile) override {
        std::vector<Finding>& findings = profile.causes.findings;
        if (const Nanos stake = stakes_.of_running(exceptions_); matters(exceptions_, stake)) {
            findings.push_back(
                {"exceptions", "Exceptions", symbols_.code_at(exceptions_.main_place()), stake,
                 fmt::format("Throwing, unwinding and catching take {} of the processor time.",
                             share_of_processors(exceptions_.running)),
                 "Return an error value for a case that is this common, and keep exceptions for rare ones."});
        }
        // What that costs depends on how many other tasks were ready.
        if (const auto [place, time] = largest_in(blocked_loop_.by_place); matters(time, profile.duration)) {
            findings.push_back(
                {"blocked_event_loop", "A blocking call in asyncio's loop", symbols_.code_at(place), std::nullopt,
                 fmt::format("A task or a callback blocks for {} at this line, and no other task of its loop can run "
                             "meanwhile.",
                             format_time(time)),
                 "Await an asynchronous form of the call, or move it to a thread with asyncio.to_thread."});
        }
        // The exec of a large process takes long too, all of it in the kernel.
        if (start_in_user_mode_ < start_.running / 4) start_ = {};
        const bool is_at_start = start_.running > loader_.running;
        loader_.add(start_);
        const Nanos stake = stakes_.of_running(loader_);
        if (is_at_start ? !matters(stake, profile.duration) : !matters(loader_, stake)) return;
        findings.push_back(
            {"dynamic_loader", "The dynamic loader", symbols_.code_at(is_at_start ? 0 : loader_.main_place()), stake,
             fmt::format("Loading libraries and looking up their symbols take {} of the processor time{}.",
                         share_of_processors(loader_.running), is_at_start ? ", as programs start" : ""),
             is_at_start ? "Start the program less often, or link it statically or with fewer libraries."
                         : "Open each library and look up each symbol only once, and keep the results."});
    }

private:
    // For exec, the C library and the profiler.
    static constexpr Nanos usual_start = 3 * millisecond;

    Cost exceptions_;
    Cost blocked_loop_;
    Cost loader_;
    Cost start_;
    Nanos start_in_user_mode_ = 0;
};

}  // namespace

std::unique_ptr<Detector> language_detector(Diagnosing& run) { return std::make_unique<LanguageDetector>(run); }

}  // namespace fulcrum::analysis
