#include "plugins/openmp/teams.h"

#include <mutex>
#include <numeric>

namespace fulcrum::plugins::openmp {

// Used again but never freed, since a worker learns late that its team has ended.
struct Team {
    const void* code = nullptr;
    uint64_t began = 0;
    uint32_t regions = 0;
    std::atomic<uint32_t> threads = 0;
    std::array<uint64_t, 1024> work = {};  // In ticks, by thread.
};

namespace {

struct Member {
    Team* team = nullptr;
    unsigned number = 0;
    bool works = true;
    bool has_left = false;
    uint64_t since = 0;          // When it began to work, in ticks.
    const void* code = nullptr;  // Of its team, or of the wait that it is in or has left last.
};

// The first stands for the thread outside any team, and the last for all that are nested deeper.
struct Memberships {
    std::array<Member, 8> nested;
    size_t depth = 0;

    Member& innermost() { return nested[std::min(depth, nested.size() - 1)]; }
};

constinit thread_local Memberships memberships;
constinit Mutex spare_mutex;
auto& spare_teams = *new std::vector<Team*>;

uint64_t object_of(const void* address) { return own_object(reinterpret_cast<uint64_t>(address)); }

Team* take_team() {
    const std::lock_guard lock(spare_mutex);
    if (spare_teams.empty()) return new Team;
    Team* team = spare_teams.back();
    spare_teams.pop_back();
    return team;
}

}  // namespace

Team* begin_team(const void* code) {
    begin_region(wire::Category::openmp, "omp parallel", code);
    Team* team = take_team();
    team->code = code;
    team->threads = 0;
    team->regions = host->traces ? 0 : host->open_regions();
    if (host->explains) {
        note_effect(wire::StepKind::announce, object_of(team));
    } else if (!host->traces) {
        host->begin_waiting(code);
        host->end_waiting(code);
    }
    team->began = wire::read_ticks();
    return team;
}

void end_team(Team* team) {
    const std::span work = std::span(team->work).first(std::min<size_t>(team->threads, team->work.size()));
    if (const auto most = std::ranges::max_element(work); host->traces && most != work.end()) {
        emit(wire::TeamEnded{reinterpret_cast<uint64_t>(team->code), wire::read_ticks() - team->began,
                             std::accumulate(work.begin(), work.end(), uint64_t{0}), *most,
                             static_cast<uint32_t>(work.size()), static_cast<uint32_t>(most - work.begin())});
    }
    std::ranges::fill(work, 0);
    host->end_region();
    const std::lock_guard lock(spare_mutex);
    spare_teams.push_back(team);
}

void join_team(Team* team, unsigned number) {
    if (number != 0) note_effect(wire::StepKind::await_all, object_of(team));
    // An idle worker is still in the wait that ended its last team.
    if (number != 0 && memberships.innermost().has_left) {
        memberships.innermost().code = team->code;
        set_working(true);
        --memberships.depth;
    }
    ++memberships.depth;
    ++team->threads;
    memberships.innermost() = {team, number, true, false, wire::read_ticks(), team->code};
    if (number != 0)
        host->traces ? begin_region(wire::Category::openmp, "omp parallel", team->code)
                     : host->share_regions(team->regions, true);
}

bool leads_team() { return memberships.innermost().number == 0; }

void leave_team() {
    Member& member = memberships.innermost();
    if (memberships.depth == 0 || member.has_left) return;
    if (leads_team()) {
        if (host->traces) set_working(false);
        --memberships.depth;
        return;
    }
    member.has_left = true;
    set_working(false);
    host->traces ? host->end_region() : host->share_regions(member.team->regions, false);
}

bool set_working(bool works) {
    Member& member = memberships.innermost();
    if (std::exchange(member.works, works) == works) return works;
    if (!host->traces) {
        works ? host->end_waiting(member.code) : host->begin_waiting(member.code);
    } else if (works) {
        member.since = wire::read_ticks();
    } else if (member.team != nullptr && member.number < member.team->work.size()) {
        member.team->work[member.number] += wire::read_ticks() - member.since;
    }
    return !works;
}

void note_task(bool begins) {
    note_effect(begins ? wire::StepKind::receive : wire::StepKind::send, object_of(nullptr));
}

bool begin_wait(const char* name, const void* code) {
    if (host->traces) begin_region(wire::Category::openmp, name, code);
    memberships.innermost().code = code;
    return set_working(false);
}

void end_wait(bool was_working) {
    set_working(was_working);
    if (host->traces) host->end_region();
}

}  // namespace fulcrum::plugins::openmp
