// What the table can say of a function. Numbers are the places of its parameters, from 0.
//
// `after` is called only if the function succeeded, so it may trust the arguments.
#pragma once

#include <tuple>

#include "plugins/mpi/call.h"
#include "plugins/mpi/stamps.h"

namespace fulcrum::plugins::mpi {

using wire::MpiKind;

constexpr int none = -1;

struct Role {
    static constexpr bool initialises = false;
    static constexpr bool polls = false;
    static void before(Call& /*call*/, auto& /*arguments*/) {}
    static void after(Call& /*call*/, auto& /*arguments*/) {}
};

template <int Place>
auto argument_or(const auto& arguments, auto otherwise) {
    if constexpr (Place == none) {
        return otherwise;
    } else {
        return std::get<Place>(arguments);
    }
}

// Some functions take one count or type for all ranks, and others a list.
template <class Item>
Item item_at(Item item, size_t /*rank*/) {
    return item;
}
template <class Item>
Item item_at(const Item* list, size_t rank) {
    return list[rank];
}

// Where a handle is an int, the table has widened it along with the counts.
template <class Types>
MPI_Datatype type_at(Types types, size_t rank) {
    if constexpr (std::is_convertible_v<Types, MPI_Datatype>) {
        return types;
    } else {
        return reinterpret_cast<const MPI_Datatype*>(types)[rank];
    }
}

inline uint64_t size_of(MPI_Count count, MPI_Datatype type) {
    MPI_Count size = 0;
    if (count > 0) PMPI(Type_size_x)(type, &size);
    return count * size;
}

struct Nothing {
    static uint64_t bytes(const auto& /*arguments*/, const Communicator& /*communicator*/) { return 0; }
};

template <int Count, int Type>
struct Block {
    static uint64_t bytes(const auto& arguments, const Communicator& communicator) {
        return size_of(item_at(std::get<Count>(arguments), communicator.own_rank), std::get<Type>(arguments));
    }
};

// With MPI_IN_PLACE, the usual count and type mean nothing.
template <int Buffer, class Usual, class InPlace>
struct OwnBlock {
    static uint64_t bytes(const auto& arguments, const Communicator& communicator) {
        return std::get<Buffer>(arguments) == MPI_IN_PLACE ? InPlace::bytes(arguments, communicator)
                                                           : Usual::bytes(arguments, communicator);
    }
};

template <int Count, int Type>
struct AllBlocks {
    static uint64_t bytes(const auto& arguments, const Communicator& communicator) {
        uint64_t sum = 0;
        for (size_t rank = 0; rank < communicator.peers.size(); ++rank)
            sum += size_of(item_at(std::get<Count>(arguments), rank), type_at(std::get<Type>(arguments), rank));
        return sum;
    }
};

struct Initialises : Role {
    static constexpr bool initialises = true;

    static void before(Call& /*call*/, auto& /*arguments*/) { Call::begin_set_up(); }
    static void after(Call& /*call*/, auto& /*arguments*/) {
        int level = 0;
        PMPI(Query_thread)(&level);
        TablesLock::is_needed = TablesLock::is_needed || level == MPI_THREAD_MULTIPLE;
        set_has_world(true);
        add_communicator(MPI_COMM_WORLD);
        Call::take_place();
        if (host->job != nullptr) link_hosts();
        Call::is_initialised = true;
    }
};

struct Finalises : Role {
    static void before(Call& /*call*/, auto& /*arguments*/) {
        Call::begin_set_up();
        unlink_hosts();
        Call::is_initialised = set_has_world(false);
    }

    static void after(Call& /*call*/, auto& /*arguments*/) { note_effect(wire::StepKind::set_up, 0); }
};

struct BeginsSession : Role {
    static constexpr bool initialises = true;

    static void before(Call& /*call*/, auto& /*arguments*/) { Call::begin_set_up(); }
    static void after(Call& /*call*/, auto& arguments) {
        // Each session may have a thread of its own.
        TablesLock::is_needed = true;
        Call::is_initialised = add_session(*std::get<2>(arguments));
        Call::take_place();
    }
};

struct EndsSession : Role {
    static void before(Call& /*call*/, auto& arguments) {
        if (const Session* session = std::get<0>(arguments)) Call::is_initialised = remove_session(*session);
    }
};

// The peer and the tag follow the type.
template <int Comm, int Count = 1>
struct Sends : Role {
    void before(Call& call, auto& arguments) {
        communicator = find_communicator(std::get<Comm>(arguments));
        call.will_send(communicator, std::get<Count + 2>(arguments), std::get<Count + 3>(arguments));
    }

    void after(Call& call, auto& arguments) const {
        call.transferred(MpiKind::send, communicator, std::get<Count + 2>(arguments), std::get<Count + 3>(arguments),
                         size_of(std::get<Count>(arguments), std::get<Count + 1>(arguments)));
    }

    Communicator* communicator = nullptr;
};

template <bool IsSynchronous = false>
struct BeginsSend : Sends<5> {
    void after(Call& call, auto& arguments) const {
        Sends::after(call, arguments);
        const int peer = std::get<3>(arguments);
        const int tag = std::get<4>(arguments);
        if (!host->traces || communicator == nullptr || peer < 0 ||
            (!IsSynchronous && size_of(std::get<1>(arguments), std::get<2>(arguments)) < smallest_that_waits))
            return;
        const MPI_Request request = *std::get<6>(arguments);
        add_request(request, {communicator->shared_from_this(), MpiKind::send, false, true, false, peer, tag});
        call.began_send(communicator, peer, tag, request);
    }
};

template <int Place>
struct NeedsStatus : Role {
    static void before(Call& call, auto& arguments, int count = 1) {
        if (std::get<Place>(arguments) == MPI_STATUS_IGNORE) std::get<Place>(arguments) = call.room_for_statuses(count);
    }
};

template <int Comm, int Place, MpiKind Kind = MpiKind::receive, int Flag = none>
struct Receives : NeedsStatus<Place> {
    static constexpr bool polls = Flag != none;

    static void after(Call& call, auto& arguments) {
        if constexpr (polls) {
            if (*std::get<Flag>(arguments) == 0) return;
            call.begin();
        }
        call.received(Kind, find_communicator(std::get<Comm>(arguments)), *std::get<Place>(arguments));
    }
};

// The tag, the communicator and the request follow the peer. `Count` is for one whose status may be left unset.
template <MpiKind Kind, bool IsPersistent, int Peer = 3, int Count = none>
struct Posts : Role {
    static void after(Call& /*call*/, auto& arguments) {
        const int peer = std::get<Peer>(arguments);
        const int tag = std::get<Peer + 1>(arguments);
        Communicator* communicator = find_communicator(std::get<Peer + 2>(arguments));
        if (communicator == nullptr || peer == MPI_PROC_NULL) return;
        Pending pending = {communicator->shared_from_this(), Kind, IsPersistent, !IsPersistent, true, peer, tag};
        if constexpr (Count != none) {
            pending.has_status = peer == MPI_ANY_SOURCE || tag == MPI_ANY_TAG;
            pending.bytes = size_of(std::get<Count>(arguments), std::get<Count + 1>(arguments));
        }
        if (Kind == MpiKind::receive && !IsPersistent && host->traces && Count == none)
            pending.started = wire::read_ticks();
        add_request(*std::get<Peer + 3>(arguments), std::move(pending));
    }
};

template <int Requests, int Count = none>
struct Starts : Role {
    static void before(Call& call, auto& arguments) {
        for (const MPI_Request request :
             call.copy_of(std::get<Requests>(arguments), argument_or<Count>(arguments, 1))) {
            const std::optional<Pending> pending = start_request(request);
            if (!pending || pending->kind != MpiKind::send) continue;
            call.will_send(pending->communicator.get(), pending->peer, pending->tag);
            call.transferred(MpiKind::send, pending->communicator.get(), pending->peer, pending->tag, pending->bytes);
            call.began_send(pending->communicator.get(), pending->peer, pending->tag, request);
        }
    }
};

enum class Which : uint8_t { one, any, all, some };

// The library clears the handles of those that it completes, so they are copied first.
template <Which Kind, int Place, int Flag = none, bool Polls = Flag != none>
struct Completes : Role {
    static constexpr bool polls = Polls;

    void before(Call& call, auto& arguments) {
        if constexpr (Kind == Which::one) {
            requests = call.copy_of(std::get<0>(arguments), 1);
        } else {
            requests = call.copy_of(std::get<1>(arguments), std::get<0>(arguments));
        }
        NeedsStatus<Place>::before(call, arguments, Kind >= Which::all ? static_cast<int>(requests.size()) : 1);
    }

    void after(Call& call, auto& arguments) const {
        if constexpr (polls) {
            if (*std::get<Flag>(arguments) == 0) return;
            call.begin();
        }
        const auto* statuses = static_cast<const Status*>(std::get<Place>(arguments));
        if constexpr (Kind == Which::any) {
            if (const int index = *std::get<2>(arguments); index != MPI_UNDEFINED)
                call.completed(requests[index], *statuses);
        } else if constexpr (Kind == Which::some) {
            for (int i = 0; i < *std::get<2>(arguments); ++i)
                call.completed(requests[std::get<3>(arguments)[i]], statuses[i]);
        } else {
            for (size_t i = 0; i < requests.size(); ++i) call.completed(requests[i], statuses[i]);
        }
    }

    std::span<const MPI_Request> requests;
};

struct Cancels : Role {
    static void before(Call& /*call*/, auto& /*arguments*/) { Call::any_was_cancelled = true; }
};

template <auto Remove>
struct Frees : Role {
    static void before(Call& /*call*/, auto& arguments) {
        if (std::get<0>(arguments) != nullptr) Remove(*std::get<0>(arguments));
    }
};

// The root comes before the communicator, and a non-blocking call's request after it. A scan has the last rank for
// its root.
template <MpiKind Kind, int Comm, class Size = Nothing, bool HasRoot = Kind >= MpiKind::from_root>
struct Joins : Role {
    template <class Arguments>
    static void after(Call& call, Arguments& arguments) {
        Communicator* communicator = find_communicator(std::get<Comm>(arguments));
        if (communicator == nullptr || communicator->is_inter) return;
        const uint64_t bytes = host->traces ? Size::bytes(arguments, *communicator) : 0;
        // With no data it need not wait for anyone.
        const bool may_skip = Kind == MpiKind::synchronising && !std::is_same_v<Size, Nothing> && bytes == 0;
        constexpr int last = std::tuple_size_v<Arguments> - 1;
        call.joined(
            may_skip ? MpiKind::all_to_all : Kind, communicator,
            argument_or < HasRoot ? Comm - 1 : none > (arguments, static_cast<int>(communicator->peers.size() - 1)),
            bytes, argument_or < last == Comm ? none : last > (arguments, static_cast<MPI_Request*>(nullptr)));
    }
};

template <int Made, int Parent = none>
struct MakesCommunicator : Role {
    static void after(Call& call, auto& arguments) {
        if constexpr (Parent != none)
            call.joined(MpiKind::all_to_all, find_communicator(std::get<Parent>(arguments)), 0, 0, nullptr);
        add_communicator(*std::get<Made>(arguments));
    }
};

template <int Parent, int Made>
struct MakesWindow : Role {
    static void after(Call& call, auto& arguments) {
        call.joined(MpiKind::all_to_all, find_communicator(std::get<Parent>(arguments)), 0, 0, nullptr);
        add_window(*std::get<Made>(arguments), std::get<Parent>(arguments));
    }
};

struct Fences : Role {
    static void after(Call& call, auto& arguments) {
        call.joined(MpiKind::all_to_all, find_window(std::get<1>(arguments)), 0, 0, nullptr);
    }
};

template <MpiKind Kind, int Count, int Type, int Peer, int Window, int Operation = none>
struct Reaches : Role {
    static void after(Call& call, auto& arguments) {
        if (static_cast<MPI_Op>(argument_or<Operation>(arguments, MPI_REPLACE)) == MPI_NO_OP) return;
        call.transferred(Kind, find_window(std::get<Window>(arguments)), std::get<Peer>(arguments), 0,
                         size_of(argument_or<Count>(arguments, 1), std::get<Type>(arguments)));
    }
};

// A read may find less than was asked for, which only a call with a status tells.
template <MpiKind Kind, int Place>
struct UsesFile : NeedsStatus<Place> {
    static void after(Call& call, auto& arguments) { call.used_file(Kind, bytes_in(*std::get<Place>(arguments))); }
};

template <MpiKind Kind, int Count>
struct BeginsFileUse : Role {
    static void after(Call& call, auto& arguments) {
        call.used_file(Kind, size_of(std::get<Count>(arguments), std::get<Count + 1>(arguments)));
    }
};

}  // namespace fulcrum::plugins::mpi
