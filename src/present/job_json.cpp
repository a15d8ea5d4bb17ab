#include "present/job_json.h"

#include "base/clock.h"
#include "present/job_text.h"

namespace fulcrum::present {
namespace {

void add_place(Json& row, const std::string& prefix, const analysis::CodePlace& place) {
    row[prefix + "function"] = place.function;
    row[prefix + "file"] = place.file;
    row[prefix + "line"] = place.line;
}

Json waits_of(const analysis::Mpi& mpi) {
    constexpr size_t most = 1000;
    constexpr std::array kinds = {"late_sender", "late_receiver", "collective"};
    Json rows = Json::array();
    for (const analysis::Lateness& lateness : std::span(mpi.lateness).first(std::min(mpi.lateness.size(), most))) {
        const analysis::MpiPlace& waited = mpi.places[lateness.waited_in];
        const auto worst =
            std::ranges::max_element(lateness.by_late_rank, {}, [](const auto& entry) { return entry.second; });
        Json& row = rows.emplace_back(Json{{"kind", kinds[static_cast<size_t>(lateness.kind)]},
                                           {"seconds", to_seconds(lateness.waits.time)},
                                           {"waits", lateness.waits.count},
                                           {"call", waited.call}});
        add_place(row, "", waited.site.places.empty() ? analysis::CodePlace() : waited.site.places[0]);
        row.update({{"late_rank", worst->first},
                    {"late_rank_seconds", to_seconds(worst->second)},
                    {"late_call", mpi.places[lateness.late_for].call}});
        add_place(row, "late_", late_code(mpi, lateness));
    }
    return rows;
}

Json mpi_of(const analysis::Job& job, const analysis::Mpi& mpi) {
    analysis::Traffic sent;
    for (const auto& [rank, use] : job.ranks) sent.messages += use.sent.messages, sent.bytes += use.sent.bytes;
    Json calls = Json::array();
    for (const auto& [name, use] : mpi.calls)
        calls.push_back({{"name", name},
                         {"calls", use.calls.count},
                         {"empty_polls", use.empty_polls},
                         {"seconds", to_seconds(use.calls.time)},
                         {"bytes", use.bytes}});
    Json matrix = Json::array();
    for (const auto& [pair, traffic] : mpi.matrix)
        matrix.push_back(
            {{"from", pair.first}, {"to", pair.second}, {"messages", traffic.messages}, {"bytes", traffic.bytes}});
    return {{"messages", sent.messages},       {"bytes", sent.bytes},
            {"matched_messages", mpi.matched}, {"clock_error_seconds", to_seconds(mpi.earliest_arrival)},
            {"calls", std::move(calls)},       {"waits", waits_of(mpi)},
            {"matrix", std::move(matrix)}};
}

}  // namespace

Json job_of(const analysis::Job& job) {
    Json ranks = Json::array();
    for (const auto& [rank, use] : job.ranks) {
        Json& row = ranks.emplace_back(Json{{"rank", rank},
                                            {"host", use.host},
                                            {"pid", use.pid},
                                            {"working_seconds", to_seconds(use.working)},
                                            {"mpi_seconds", to_seconds(use.in_mpi)}});
        if (!job.mpi) continue;
        row.update({{"late_sender_seconds", to_seconds(use.lost_to(analysis::WaitKind::late_sender))},
                    {"late_receiver_seconds", to_seconds(use.lost_to(analysis::WaitKind::late_receiver))},
                    {"collective_wait_seconds", to_seconds(use.lost_to(analysis::WaitKind::collective))},
                    {"caused_wait_seconds", to_seconds(use.made_others_wait)},
                    {"sent_messages", use.sent.messages},
                    {"sent_bytes", use.sent.bytes},
                    {"received_messages", use.received.messages},
                    {"received_bytes", use.received.bytes}});
    }
    Json report = {{"ranks", std::move(ranks)}, {"missing_ranks", job.missing}, {"imbalance", 100 * job.imbalance()}};
    if (job.mpi) report["mpi"] = mpi_of(job, *job.mpi);
    return report;
}

}  // namespace fulcrum::present
