// Coz's plotter divides each experiment's duration by its visits and compares that with a baseline's. It knows nothing
// of pairs, phases or pacing, so the rows here are made from the gains, and it draws the curves that the report does.
#include <fmt/core.h>

#include <cmath>

#include "base/failure.h"
#include "present/export/export.h"
#include "present/page.h"

namespace fulcrum::present {

void export_coz(const Export& job) {
    using analysis::Goal;
    if (job.profile.causal.empty())
        throw Failure(
            "the coz format holds only experiments, and this recording has none. Record with `fulcrum causal`, and see "
            "what `fulcrum report` warns of.");
    constexpr double visits = 1000;
    for (const analysis::Opportunity& found : job.profile.causal) {
        const auto point =
            std::ranges::find(job.profile.progress_points, found.progress_point, &analysis::ProgressPoint::name);
        const double baseline = found.goal == Goal::latency ? point->latency : point->interval;
        const bool is_line = found.kind == recording::TargetKind::code && !found.is_function;
        const std::string selected = printable(is_line ? fmt::format("{}:{}", found.file, found.line) : found.function);
        // It draws a fall in a latency point as a loss.
        const std::string name = printable(found.progress_point) + (found.goal == Goal::latency ? " (latency)" : "");
        const auto write = [&](unsigned speedup, double gain) {
            job.output.write(fmt::format(
                "experiment\tselected={}\tspeedup={:.2f}\tduration={:.0f}\tselected-samples=0\nthroughput-point\tname={"
                "}\tdelta={}\n",
                selected, speedup / 100.0, std::max(0.0, visits * baseline * (1 - gain / 100)), name, visits));
        };
        write(0, 0);
        for (const estimate::CurvePoint& measured : found.curve.points) {
            if (measured.speedup != 0) write(measured.speedup, measured.gain);
        }
    }
    job.output.write(fmt::format("runtime\ttime={}\n", job.profile.duration));
}

}  // namespace fulcrum::present
