#include "present/job_text.h"

#include <fmt/format.h>

#include "present/format.h"

namespace fulcrum::present {
namespace {

using analysis::Job;
using analysis::Lateness;
using analysis::Mpi;
using analysis::RankUse;
using analysis::WaitKind;

std::string call_and_site(const analysis::MpiPlace& place) {
    return place.site.places.empty() ? place.call
                                     : fmt::format("{} in {}", place.call, format_site(place.site.places[0]));
}

// Of many, the busiest and the idlest.
void write_ranks(Page& page, const Job& job, size_t top) {
    std::vector<std::pair<uint32_t, RankUse>> shown(job.ranks.begin(), job.ranks.end());
    if (shown.size() > top) {
        std::ranges::stable_sort(shown, std::greater(), [](const auto& entry) { return entry.second.working; });
        shown.erase(shown.begin() + static_cast<ptrdiff_t>(top - top / 3),
                    shown.end() - static_cast<ptrdiff_t>(top / 3));
    }
    std::vector<Column> columns = {{"rank", true}, {"working", true}, {"in MPI", true}};
    if (job.mpi)
        columns.insert(columns.end(), {{"late senders", true},
                                       {"late receivers", true, true},
                                       {"collectives", true},
                                       {"held up others", true},
                                       {"sent", true, true}});
    columns.push_back({"host"});
    std::vector<Row> rows;
    for (const auto& [rank, use] : shown) {
        Row& row = rows.emplace_back(Row{std::to_string(rank), format_time(use.working), format_time(use.in_mpi)});
        if (job.mpi)
            row.insert(row.end(), {format_time(use.lost_to(WaitKind::late_sender)),
                                   format_time(use.lost_to(WaitKind::late_receiver)),
                                   format_time(use.lost_to(WaitKind::collective)), format_time(use.made_others_wait),
                                   format_bytes(use.sent.bytes)});
        row.push_back(use.host);
    }
    page.heading(job.ranks.size() > top
                     ? fmt::format("Ranks, the busiest and the idlest {} of {}", top, job.ranks.size())
                     : "Ranks");
    page.table(columns, rows);
    const auto busiest =
        std::ranges::max_element(job.ranks, {}, [](const auto& entry) { return entry.second.working; });
    page.paragraph("  ", fmt::format("Imbalance {:.0f}%: the mean rank works that much less than rank {}.",
                                     100 * job.imbalance(), busiest->first));
}

void write_calls(Page& page, const Mpi& mpi, size_t top) {
    const std::vector<std::pair<std::string, analysis::MpiUse>> calls(mpi.calls.begin(), mpi.calls.end());
    std::vector<Row> rows;
    for (const size_t index : analysis::top_ranked(
             calls, [](const auto& entry) { return entry.second.calls.time + 1; }, top)) {
        const auto& [name, use] = calls[index];
        rows.push_back({format_duration(use.calls.time), format_count(use.calls.count),
                        use.bytes != 0 ? format_bytes(use.bytes) : "", name,
                        use.empty_polls != 0 ? format_count(use.empty_polls) + " found nothing" : ""});
    }
    page.heading(format_title("MPI calls", calls.size(), top));
    page.table({{"time", true}, {"calls", true}, {"size", true}, {"call"}, {""}}, rows);
}

// Many ranks are shown in groups.
void write_matrix(Page& page, const Job& job, const Mpi& mpi) {
    constexpr uint32_t most_groups = 8;
    const uint32_t width = std::max(1U, (job.size + most_groups - 1) / most_groups);
    const uint32_t groups = (job.size + width - 1) / width;
    std::map<std::pair<uint32_t, uint32_t>, uint64_t> bytes;
    uint64_t messages = 0;
    for (const auto& [pair, traffic] : mpi.matrix)
        bytes[{pair.first / width, pair.second / width}] += traffic.bytes, messages += traffic.messages;
    std::vector<Column> columns = {{"from \\ to", true}};
    std::vector<Row> rows;
    for (uint32_t from = 0; from < groups; ++from) {
        const uint32_t last = std::min(job.size, (from + 1) * width) - 1;
        columns.push_back(
            {last == from * width ? std::to_string(last) : fmt::format("{}-{}", from * width, last), true});
        Row& row = rows.emplace_back(Row{columns.back().title});
        for (uint32_t to = 0; to < groups; ++to)
            row.push_back(bytes.contains({from, to}) ? format_bytes(bytes[{from, to}]) : "-");
    }
    page.heading(fmt::format("Communication matrix, of {} messages, puts and gets", format_count(messages)));
    page.table(columns, rows);
}

}  // namespace

std::string describe(const Mpi& mpi, const Lateness& lateness) {
    const auto worst =
        std::ranges::max_element(lateness.by_late_rank, {}, [](const auto& entry) { return entry.second; });
    const analysis::MpiPlace& late = mpi.places[lateness.late_for];
    const std::string waited = call_and_site(mpi.places[lateness.waited_in]);
    return fmt::format("{}: {}rank {} was late{}{}", waited,
                       worst->second > lateness.waits.time / 10 * 9 ? ""
                       : worst->second > lateness.waits.time / 2    ? "mostly "
                                                                    : "among others ",
                       worst->first, call_and_site(late) == waited ? "" : " for " + call_and_site(late),
                       late.before.function.empty() ? "" : ", after " + format_site(late.before));
}

analysis::CodePlace late_code(const Mpi& mpi, const Lateness& lateness) {
    const analysis::MpiPlace& late = mpi.places[lateness.late_for];
    return !late.before.function.empty() || late.site.places.empty() ? late.before : late.site.places[0];
}

void write_job(Page& page, const Job& job, size_t top) {
    if (job.ranks.size() > 1) write_ranks(page, job, top);
    if (!job.mpi) return;
    const Mpi& mpi = *job.mpi;
    if (!mpi.lateness.empty())
        page.heading("Time lost to late senders, to late receivers and at collectives, over all ranks");
    for (size_t i = 0; i < std::min(mpi.lateness.size(), (top + 1) / 2); ++i)
        page.paragraph(fmt::format("{:>11}  in ", format_duration(mpi.lateness[i].waits.time)),
                       describe(mpi, mpi.lateness[i]));
    write_calls(page, mpi, top);
    if (!mpi.matrix.empty()) write_matrix(page, job, mpi);
}

}  // namespace fulcrum::present
