// The ranks of a job, and their MPI calls.
#include <fmt/format.h>

#include "present/sections/columns.h"
#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

using analysis::Job;
using analysis::Lateness;
using analysis::Mpi;
using analysis::WaitKind;

void add_rank_rows(const Job& job, size_t top, Report& report) {
    const auto working = [](const auto& rank) { return rank.second.working; };
    const auto lost_to = [](WaitKind kind) { return [=](const auto& rank) { return rank.second.lost_to(kind); }; };
    Rows rows(all_of(job.ranks), "ranks");
    rows.both("rank", "rank", Unit::number, key_of_entry, Style::leads)
        .both("host", "host", Unit::text, [](const auto& rank) { return rank.second.host; })
        .data("pid", Unit::number, [](const auto& rank) { return rank.second.pid; })
        .both("working_seconds", "working", Unit::time, working)
        .both("mpi_seconds", "in MPI", Unit::time, [](const auto& rank) { return rank.second.in_mpi; });
    if (job.mpi) {
        rows.both("late_sender_seconds", "late senders", Unit::time, lost_to(WaitKind::late_sender))
            .both("late_receiver_seconds", "late receivers", Unit::time, lost_to(WaitKind::late_receiver), Style::spare)
            .both("collective_wait_seconds", "collectives", Unit::time, lost_to(WaitKind::collective))
            .both("caused_wait_seconds", "held up others", Unit::time,
                  [](const auto& rank) { return rank.second.made_others_wait; })
            .data("sent_messages", Unit::count, [](const auto& rank) { return rank.second.sent.messages; })
            .both(
                "sent_bytes", "sent", Unit::bytes, [](const auto& rank) { return rank.second.sent.bytes; },
                Style::spare)
            .data("received_messages", Unit::count, [](const auto& rank) { return rank.second.received.messages; })
            .data("received_bytes", Unit::bytes, [](const auto& rank) { return rank.second.received.bytes; });
    }
    if (rows.size() < 2) return report.add(rows);

    rows.show("Ranks");
    if (rows.size() > top) {
        rows.show(fmt::format("Ranks, the busiest and the idlest {} of {}", top, rows.size()), SIZE_MAX,
                  [](const auto& rank) { return rank.second.working + 1; });
        std::vector<size_t>& shown = rows.section.shown_rows;
        shown.erase(shown.begin() + static_cast<ptrdiff_t>(top - top / 3),
                    shown.end() - static_cast<ptrdiff_t>(top / 3));
    }
    rows.section.after = {
        {fmt::format("Imbalance {:.0f}%: the mean rank works that much less than rank {}.", 100 * job.imbalance(),
                     std::ranges::max_element(job.ranks, {}, working)->first)}};
    report.add(rows);
}

void add_efficiency(const analysis::Efficiency& found, Report& report) {
    const auto percent = [](std::optional<double> share) { return share ? std::optional(100 * *share) : std::nullopt; };
    Record record("efficiency");
    record.section.before = {
        {fmt::format("Parallel efficiency {:.0f}%, between MPI_Init and MPI_Finalize: load balance {:.0f}%, "
                     "communication {:.0f}%{}.",
                     100 * found.parallel(), 100 * found.load_balance, 100 * found.communication,
                     found.serialisation ? fmt::format(" (serialisation {:.0f}%, transfer {:.0f}%)",
                                                       100 * *found.serialisation, 100 * *found.transfer())
                                         : "")}};
    report.add(record.add("parallel", Unit::percent, 100 * found.parallel())
                   .add("load_balance", Unit::percent, 100 * found.load_balance)
                   .add("communication", Unit::percent, 100 * found.communication)
                   .add("serialisation", Unit::percent, percent(found.serialisation))
                   .add("transfer", Unit::percent, percent(found.transfer())));
}

std::string call_and_site(const analysis::MpiPlace& place) {
    return place.site.places.empty() ? place.call
                                     : fmt::format("{} in {}", place.call, format_site(place.site.innermost()));
}

// With the time for which it was.
std::pair<uint32_t, Nanos> latest_rank(const Lateness& lateness) {
    return *std::ranges::max_element(lateness.by_late_rank, {}, [](const auto& entry) { return entry.second; });
}

// The code to look at.
analysis::CodePlace late_code(const Mpi& mpi, const Lateness& lateness) {
    const analysis::MpiPlace& late = mpi.places[lateness.late_for];
    return !late.before.function.empty() ? late.before : late.site.innermost();
}

// One sentence, without the time.
Link describe_lateness(const Mpi& mpi, const Lateness& lateness) {
    const auto [rank, time] = latest_rank(lateness);
    const analysis::MpiPlace& late = mpi.places[lateness.late_for];
    const std::string waited = call_and_site(mpi.places[lateness.waited_in]);
    const char* how_often = time > lateness.waits.time / 10 * 9 ? ""
                            : time > lateness.waits.time / 2    ? "mostly "
                                                                : "among others ";
    Link link = link_to(late_code(mpi, lateness));
    link.text = fmt::format("in {}: {}rank {} was late{}{}", waited, how_often, rank,
                            call_and_site(late) == waited ? "" : " for " + call_and_site(late),
                            late.before.function.empty() ? "" : ", after " + format_site(late.before));
    return link;
}

void add_lateness(const Mpi& mpi, size_t top, Report& report) {
    constexpr size_t most = 1000;
    static constexpr std::array kinds = {"late_sender", "late_receiver", "collective"};
    const auto time_lost = [](const Lateness& one) { return one.waits.time; };
    Rows rows(largest_of(mpi.lateness, time_lost, most), "mpi.waits");
    rows.data("kind", Unit::text, [](const Lateness& one) { return kinds[static_cast<size_t>(one.kind)]; })
        .both("seconds", "", Unit::duration, time_lost)
        .data("waits", Unit::count, [](const Lateness& one) { return one.waits.count; })
        .data("call", Unit::text, [&](const Lateness& one) { return mpi.places[one.waited_in].call; });
    add_place(rows, "", [&](const Lateness& one) { return mpi.places[one.waited_in].site.innermost(); });
    rows.data("late_rank", Unit::number, [](const Lateness& one) { return latest_rank(one).first; })
        .data("late_rank_seconds", Unit::duration, [](const Lateness& one) { return latest_rank(one).second; })
        .data("late_call", Unit::text, [&](const Lateness& one) { return mpi.places[one.late_for].call; });
    add_place(rows, "late_", [&](const Lateness& one) { return late_code(mpi, one); });
    report.add(
        rows.shown(
                "", Unit::text, [&](const Lateness& one) { return describe_lateness(mpi, one); }, Style::wraps)
            .show("Time lost to late senders, to late receivers and at collectives, over all ranks", (top + 1) / 2));
    if (rows.size() == 0) return;
    const Lateness& worst = rows[0];
    report.summary.push_back(
        {"late_rank",
         fmt::format("Ranks lost {} {}.", format_duration(worst.waits.time), describe_lateness(mpi, worst).text),
         "mpi.waits",
         late_code(mpi, worst),
         worst.waits.time,
         {},
         {.rank = latest_rank(worst).first}});
}

void add_mpi_calls(const Mpi& mpi, size_t top, Report& report) {
    const auto polls = [](const auto& call) {
        return call.second.empty_polls != 0 ? format_count(call.second.empty_polls) + " found nothing" : "";
    };
    report.add(
        Rows(all_of(mpi.calls), "mpi.calls")
            .both("name", "call", Unit::text, key_of_entry)
            .both("calls", "calls", Unit::count, [](const auto& call) { return call.second.calls.count; })
            .data("empty_polls", Unit::count, [](const auto& call) { return call.second.empty_polls; })
            .both(
                "seconds", "time", Unit::duration, [](const auto& call) { return call.second.calls.time; },
                Style::leads)
            .both(
                "bytes", "size", Unit::bytes, [](const auto& call) { return call.second.bytes; }, Style::unless_zero)
            .shown("", Unit::text, polls)
            .show(format_title("MPI calls", mpi.calls.size(), top), top,
                  [](const auto& call) { return call.second.calls.time + 1; }));
}

// Readers get many ranks in groups.
void add_matrix(const Job& job, const Mpi& mpi, Report& report) {
    report.add(Rows(all_of(mpi.matrix), "mpi.matrix")
                   .data("from", Unit::number, [](const auto& cell) { return cell.first.first; })
                   .data("to", Unit::number, [](const auto& cell) { return cell.first.second; })
                   .data("messages", Unit::count, [](const auto& cell) { return cell.second.messages; })
                   .data("bytes", Unit::bytes, [](const auto& cell) { return cell.second.bytes; }));
    if (mpi.matrix.empty()) return;

    struct Group {
        std::string name;
        std::map<uint32_t, uint64_t> bytes_to = {};
    };
    constexpr uint32_t most_groups = 8;
    const uint32_t width = std::max(1U, (job.size + most_groups - 1) / most_groups);
    std::vector<Group> groups;
    for (uint32_t first = 0; first < job.size; first += width) {
        const uint32_t last = std::min(job.size, first + width) - 1;
        groups.push_back({last == first ? std::to_string(last) : fmt::format("{}-{}", first, last)});
    }
    uint64_t messages = 0;
    for (const auto& [pair, traffic] : mpi.matrix) {
        if (pair.first / width < groups.size())
            groups[pair.first / width].bytes_to[pair.second / width] += traffic.bytes;
        messages += traffic.messages;
    }
    Rows rows(groups);
    rows.shown("from \\ to", Unit::figure, &Group::name);
    for (uint32_t to = 0; to < groups.size(); ++to)
        rows.shown(groups[to].name, Unit::bytes, [=](const Group& from) {
            return from.bytes_to.contains(to) ? Value(from.bytes_to.at(to)) : Value();
        });
    report.add(rows.show(fmt::format("Communication matrix, of {} messages, puts and gets", format_count(messages))));
}

}  // namespace

void add_ranks(const analysis::Profile& profile, size_t top, Report& report) {
    if (!profile.job) return;
    const Job& job = *profile.job;
    add_rank_rows(job, top, report);
    // Coverage has no times.
    if (profile.coverage) report.sections.back().shown_rows.clear();
    report.add(Record("")
                   .add("missing_ranks", Unit::table, plain_list(job.missing, Unit::number))
                   .add("imbalance", Unit::percent, 100 * job.imbalance()));
    if (job.efficiency) add_efficiency(*job.efficiency, report);
    if (!job.mpi) return;

    analysis::Traffic sent;
    for (const auto& [rank, use] : job.ranks) sent = {sent.messages + use.sent.messages, sent.bytes + use.sent.bytes};
    report.add(Record("mpi")
                   .add("messages", Unit::count, sent.messages)
                   .add("bytes", Unit::bytes, sent.bytes)
                   .add("matched_messages", Unit::count, job.mpi->matched)
                   .add("clock_error_seconds", Unit::duration, job.mpi->earliest_arrival));
    add_lateness(*job.mpi, top, report);
    add_mpi_calls(*job.mpi, top, report);
    add_matrix(job, *job.mpi, report);
}

}  // namespace fulcrum::present
