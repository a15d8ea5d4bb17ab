#include "plugins/mpi/call.h"

#include <pthread.h>

#include <chrono>

#include "plugins/mpi/handle_hash.h"
#include "plugins/mpi/stamps.h"

namespace fulcrum::plugins::mpi {

namespace {

using wire::MpiKind;

constexpr int64_t longest_gap_in_busy_wait = 10 * microsecond;

uint16_t number_of(Function& function) {
    static std::atomic<uint16_t> last = 0;
    if (const uint16_t known = function.number.load(std::memory_order_acquire)) return known;
    const uint16_t number = ++last;
    if (emit(wire::MpiNamed{number}, bytes_of_text(function.name))) function.number = number;
    return number;
}

uint64_t number_of(MPI_Request request) { return hash_bytes(&request, sizeof(MPI_Request)) >> 8; }

// Fortran's calls come through a library of MPI's, which says nothing of where the program was.
bool is_in_binding(ThreadCalls& thread, const void* caller) {
    auto& [known, answer] = thread.is_binding[HandleHash()(caller) % thread.is_binding.size()];
    if (std::exchange(known, caller) != caller)
        answer = std::string_view(host->path_of(caller)).find("/libmpi") != std::string_view::npos;
    return answer;
}

uint32_t own_rank = 0;

uint64_t object_of(std::array<uint64_t, 3> parts) { return hash_bytes(parts.data(), sizeof parts); }

void note_message(MpiKind kind, uint32_t peer, uint64_t channel) {
    if (kind == MpiKind::send) note_effect(wire::StepKind::send, object_of({own_rank, peer, channel}));
    if (kind == MpiKind::receive) note_effect(wire::StepKind::receive, object_of({peer, own_rank, channel}));
    if (kind == MpiKind::probe) note_effect(wire::StepKind::await_all, object_of({peer, own_rank, channel}));
}

void note_collective(MpiKind kind, uint32_t root, uint64_t key, uint64_t number) {
    const uint64_t object = object_of({UINT64_MAX, key, number});
    if (kind != MpiKind::from_root || own_rank == root) note_effect(wire::StepKind::announce, object);
    if (kind != MpiKind::to_root || own_rank == root) note_effect(wire::StepKind::await_all, object);
}

}  // namespace

void Call::begin_set_up() {
    if (host->explains) host->end_waiting(nullptr);
    note_effect(wire::StepKind::set_up, 1);
}

void Call::take_place() {
    const auto [rank, ranks] = place_in_world();
    own_rank = rank;
    host->tell_rank(rank, ranks);
    note_effect(wire::StepKind::set_up, 0);
}

uint64_t bytes_in(const MPI_Status& status) {
    MPI_Count bytes = 0;
    PMPI(Get_elements_x)(&status, MPI_BYTE, &bytes);
    return std::max<MPI_Count>(bytes, 0);
}

[[gnu::noinline]] ThreadCalls* Call::add_thread() {
    static const pthread_key_t key = [] {
        pthread_key_t made = 0;
        pthread_key_create(&made, [](void*) { delete std::exchange(own_calls_, nullptr); });
        return made;
    }();
    pthread_setspecific(key, own_calls_ = new ThreadCalls);
    return own_calls_;
}

[[gnu::noinline]] Nanos Call::poll_clock() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Call::trace_beginning() {
    const bool walks = is_in_binding(thread_, caller_);
    const uint32_t number = number_of(function_);
    const wire::MpiBegan event = {walks ? 0 : reinterpret_cast<uint64_t>(caller_) - 1, number};
    walks ? host->emit_with_callers(event.type, frame_, bytes_of(event))
          : void(host->emit(event.type, frame_, {bytes_of(event)}));
    for (const auto& [function, count, time] : thread_.polls) {
        add({count, MpiKind::polls, 0, 0, number_of(*function)});
        if (function == &function_ && time != 0) add({time, MpiKind::polling, 0, 0, 0});
    }
    thread_.polls.clear();
    thread_.poll_timing.end_wait();
}

void Call::begin() {
    has_begun_ = true;
    if (host->traces) return trace_beginning();
    host->explains ? host->begin_call(caller_, 0) : host->begin_waiting(caller_);
    if (!hosts_are_linked()) return;
    entered_ = host->moment();
    if (entered_.real - std::exchange(thread_.last_poll, INT64_MIN / 2) < longest_gap_in_busy_wait)
        entered_ = thread_.first_poll;
}

void Call::note_poll(Nanos time) {
    if (host->traces) {
        thread_.polls.push_back({&function_, 1, time});
    } else if (hosts_are_linked()) {
        const wire::Moment moment = host->moment();
        if (moment.real - std::exchange(thread_.last_poll, moment.real) >= longest_gap_in_busy_wait)
            thread_.first_poll = moment;
    }
}

void Call::end() {
    if (host->traces) {
        emit_effects(wire::TraceEvent::mpi_ended);
    } else if (cause_.real != INT64_MIN) {
        host->end_waiting_for(caller_, entered_, cause_);
    } else {
        if (hosts_are_linked() && entered_.real != INT64_MIN)
            host->job->time_without_delays += std::max<int64_t>(host->moment().real - entered_.real, 0);
        host->end_waiting(caller_);
    }
    thread_.outer_frame = 0;
}

void Call::emit_effects(wire::TraceEvent type) {
    host->emit(type, frame_, {std::as_bytes(std::span(effects_).first(std::exchange(effect_count_, 0)))});
}

void Call::add(const wire::MpiEffect& effect) {
    if (!host->traces) return;
    if (effect_count_ == effects_.size()) emit_effects(wire::TraceEvent::mpi_effects);
    effects_[effect_count_++] = effect;
}

void Call::depends_on(wire::Moment cause) {
    cause_ = {std::max(cause_.real, cause.real), std::max(cause_.virtual_time, cause.virtual_time)};
}

void Call::will_send(const Communicator* communicator, int peer, int tag) const {
    if (!hosts_are_linked() || communicator == nullptr) return;
    if (const auto rank = communicator->world_rank(peer))
        send_stamp(*rank, wire::channel_of(communicator->key, tag), host->moment());
}

void Call::transferred(MpiKind kind, const Communicator* communicator, int peer, int tag, uint64_t bytes) {
    const auto rank = communicator != nullptr ? communicator->world_rank(peer) : std::nullopt;
    if (!rank) return;
    add({bytes, kind, communicator->key, *rank, static_cast<uint32_t>(tag)});
    if (host->explains) note_message(kind, *rank, communicator->key + tag);
    if (!hosts_are_linked() || (kind != MpiKind::receive && kind != MpiKind::probe)) return;
    if (const auto sent = receive_stamp(*rank, wire::channel_of(communicator->key, tag), kind == MpiKind::probe))
        depends_on(*sent);
}

void Call::began_send(const Communicator* communicator, int peer, int tag, MPI_Request request) {
    transferred(MpiKind::send_begun, communicator, peer, tag, number_of(request));
}

void Call::received(MpiKind kind, const Communicator* communicator, const MPI_Status& status) {
    if (status.MPI_SOURCE >= 0) transferred(kind, communicator, status.MPI_SOURCE, status.MPI_TAG, bytes_in(status));
}

void Call::joined(MpiKind kind, Communicator* communicator, int root, uint64_t bytes, const MPI_Request* request) {
    if (communicator == nullptr || communicator->is_inter || !communicator->is_in_world) return;
    const uint32_t number = ++communicator->collectives;
    const uint32_t world_root = communicator->world_rank(root).value_or(0);
    if (request == nullptr) {
        add({bytes, kind, communicator->key, world_root, number});
        if (host->explains) note_collective(kind, world_root, communicator->key, number);
        if (hosts_are_linked() && communicator->handle != MPI_COMM_NULL)
            depends_on(share_stamps(communicator->handle, kind, root, entered_));
    } else if (host->traces && communicator->peers.size() > 1) {
        add_request(*request, {communicator->shared_from_this(), kind, false, true, false, static_cast<int>(world_root),
                               static_cast<int>(number), bytes, wire::read_ticks()});
    }
}

void Call::completed(MPI_Request request, const MPI_Status& status) {
    const std::optional<Pending> pending = complete_request(request);
    if (!pending) return;
    const Communicator* communicator = pending->communicator.get();
    if (wire::is_collective(pending->kind)) {
        add({saturating_sub(wire::read_ticks(), pending->started), MpiKind::started, 0, 0, 0});
        // It may have been under way for a moment when it was timed, so it proves nothing about clocks.
        return add({pending->bytes, std::max(pending->kind, MpiKind::all_to_all), communicator->key,
                    static_cast<uint32_t>(pending->peer), static_cast<uint32_t>(pending->tag)});
    }
    if (pending->kind == MpiKind::send)
        return transferred(MpiKind::send_ended, communicator, pending->peer, pending->tag, number_of(request));
    int is_cancelled = 0;
    if (any_was_cancelled) PMPI(Test_cancelled)(&status, &is_cancelled);
    if (is_cancelled != 0) return;
    if (pending->started != 0 && status.MPI_SOURCE >= 0 && bytes_in(status) >= smallest_that_waits)
        add({saturating_sub(wire::read_ticks(), pending->started), MpiKind::started, 0, 0, 0});
    pending->has_status ? received(MpiKind::receive, communicator, status)
                        : transferred(MpiKind::receive, communicator, pending->peer, pending->tag, pending->bytes);
}

[[gnu::noinline]] void Call::make_room_for_requests(int count) { thread_.requests.resize(count); }

MPI_Status* Call::room_for_many(int count) {
    thread_.statuses.resize(std::max<size_t>(thread_.statuses.size(), std::max(count, 1)));
    return thread_.statuses.data();
}

}  // namespace fulcrum::plugins::mpi
