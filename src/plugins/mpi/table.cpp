// Every MPI function that is followed. Both of its names are redirected, so Fortran and other tools pass through too.
#include "plugins/mpi/roles.h"

namespace fulcrum::plugins::mpi {
namespace {

using enum MpiKind;
using Table = std::vector<wire::Redirection>;

template <Text Name, class Signature, class... Roles>
struct Wrapper;

template <Text Name, class... Parameters, class... Roles>
struct Wrapper<Name, int(Parameters...), Roles...> {
    static inline Function function = {Name.letters + 1};

    static int run(Parameters... given) {
        const auto next = reinterpret_cast<int (*)(Parameters...)>(symbol<Name>.address);
        ThreadCalls* thread = Call::enter(__builtin_frame_address(0), (Roles::initialises || ...));
        if (thread == nullptr) return next(given...);
        Call call(*thread, function, __builtin_return_address(0), __builtin_frame_address(0));
        return follow(call, next, {given...}, Roles()...);
    }

    static int follow(Call& call, int (*next)(Parameters...), std::tuple<Parameters...> arguments, Roles... roles) {
        (Roles::polls || ...) ? call.begin_poll() : call.begin();
        (roles.before(call, arguments), ...);
        const int result = std::apply(next, arguments);
        if (result == MPI_SUCCESS) (roles.after(call, arguments), ...);
        (Roles::polls || ...) ? call.end_poll() : call.end();
        return result;
    }

    static void add_to(Table& table) {
        for (const char* name : {Name.letters + 0, Name.letters + 1})
            table.push_back({name, reinterpret_cast<void*>(run)});
    }
};

#define WRAP(name, ...) Wrapper<"PMPI_" #name, decltype(PMPI_##name), __VA_ARGS__>::add_to(table)

// The signatures of MPI 4 follow from older ones, so that they are followed whatever mpi.h the build had.
//
// In a form for large counts, every int may be wider. One that is not is narrowed again where it is used.
template <class Parameter>
using Wide = std::conditional_t<std::is_same_v<Parameter, int>, MPI_Count,
                                std::conditional_t<std::is_same_v<Parameter, const int*>, const MPI_Count*, Parameter>>;
template <class Parameter>
using Begun = std::conditional_t<std::is_same_v<Parameter, MPI_Status*>, MPI_Request*, Parameter>;

template <class Signature>
struct Forms;
template <class... Parameters>
struct Forms<int(Parameters...)> {
    using Large = int(Wide<Parameters>...);
    using NonBlocking = int(Begun<Parameters>...);
};

#define SIZED_AS(name, signature, ...)                             \
    Wrapper<"PMPI_" #name, signature, __VA_ARGS__>::add_to(table), \
        Wrapper<"PMPI_" #name "_c", Forms<signature>::Large, __VA_ARGS__>::add_to(table)
#define SIZED(name, ...) SIZED_AS(name, decltype(PMPI_##name), __VA_ARGS__)

#define TWINS(one, other, ...) SIZED(one, __VA_ARGS__), SIZED(other, __VA_ARGS__)

void wrap_point_to_point(Table& table) {
    SIZED(Send, Sends<5>);
    SIZED(Bsend, Sends<5>);
    SIZED(Ssend, Sends<5>);
    SIZED(Rsend, Sends<5>);
    SIZED(Isend, BeginsSend<>);
    SIZED(Ibsend, Sends<5>);
    SIZED(Issend, BeginsSend<true>);
    SIZED(Irsend, BeginsSend<>);
    SIZED(Send_init, Posts<send, true, 3, 1>);
    SIZED(Bsend_init, Posts<send, true, 3, 1>);
    SIZED(Ssend_init, Posts<send, true, 3, 1>);
    SIZED(Rsend_init, Posts<send, true, 3, 1>);
    SIZED(Recv, Receives<5, 6>);
    SIZED(Irecv, Posts<receive, false>);
    SIZED(Recv_init, Posts<receive, true>);
    SIZED(Sendrecv, Sends<10>, Receives<10, 11>);
    SIZED(Sendrecv_replace, Sends<7>, Receives<7, 8>);
    SIZED_AS(Isendrecv, Forms<decltype(PMPI_Sendrecv)>::NonBlocking, Sends<10>, Posts<receive, false, 8, 6>);
    SIZED_AS(Isendrecv_replace, Forms<decltype(PMPI_Sendrecv_replace)>::NonBlocking, Sends<7>,
             Posts<receive, false, 5, 1>);
    WRAP(Probe, Receives<2, 3, probe>);
    WRAP(Iprobe, Receives<2, 4, probe, 3>);
    WRAP(Mprobe, Receives<2, 4>);
    WRAP(Improbe, Receives<2, 5, receive, 3>);
    SIZED(Mrecv, Role);
    SIZED(Imrecv, Role);
    WRAP(Start, Starts<0>);
    WRAP(Startall, Starts<1, 0>);
    WRAP(Wait, Completes<Which::one, 1>);
    WRAP(Waitany, Completes<Which::any, 3>);
    WRAP(Waitall, Completes<Which::all, 2>);
    WRAP(Waitsome, Completes<Which::some, 4>);
    WRAP(Test, Completes<Which::one, 2, 1>);
    WRAP(Testany, Completes<Which::any, 4, 3>);
    WRAP(Testall, Completes<Which::all, 3, 2>);
    WRAP(Testsome, Completes<Which::some, 4, 2>);
    WRAP(Cancel, Cancels);
    WRAP(Request_free, Frees<remove_request>);
}

void wrap_collectives(Table& table) {
    WRAP(Barrier, Joins<synchronising, 0>);
    WRAP(Ibarrier, Joins<synchronising, 0>);
    TWINS(Bcast, Ibcast, Joins<from_root, 4, Block<1, 2>>);
    TWINS(Scatter, Iscatter, Joins<from_root, 7, OwnBlock<3, Block<4, 5>, Block<1, 2>>>);
    TWINS(Scatterv, Iscatterv, Joins<from_root, 8, OwnBlock<4, Block<5, 6>, Block<1, 3>>>);
    TWINS(Reduce, Ireduce, Joins<to_root, 6, Block<2, 3>>);
    TWINS(Gather, Igather, Joins<to_root, 7, OwnBlock<0, Block<1, 2>, Block<4, 5>>>);
    TWINS(Gatherv, Igatherv, Joins<to_root, 8, OwnBlock<0, Block<1, 2>, Block<4, 6>>>);
    TWINS(Scan, Iscan, Joins<to_root, 5, Block<2, 3>, false>);
    TWINS(Exscan, Iexscan, Joins<to_root, 5, Block<2, 3>, false>);
    TWINS(Allreduce, Iallreduce, Joins<synchronising, 5, Block<2, 3>>);
    TWINS(Allgather, Iallgather, Joins<synchronising, 6, Block<4, 5>>);
    TWINS(Allgatherv, Iallgatherv, Joins<all_to_all, 7, Block<4, 6>>);
    TWINS(Alltoall, Ialltoall, Joins<synchronising, 6, AllBlocks<4, 5>>);
    TWINS(Alltoallv, Ialltoallv, Joins<all_to_all, 8, AllBlocks<5, 7>>);
    TWINS(Alltoallw, Ialltoallw, Joins<all_to_all, 8, AllBlocks<5, 7>>);
    TWINS(Reduce_scatter, Ireduce_scatter, Joins<all_to_all, 5, AllBlocks<2, 3>>);
    TWINS(Reduce_scatter_block, Ireduce_scatter_block, Joins<synchronising, 5, AllBlocks<2, 3>>);
    TWINS(Neighbor_allgather, Ineighbor_allgather, Role);
    TWINS(Neighbor_allgatherv, Ineighbor_allgatherv, Role);
    TWINS(Neighbor_alltoall, Ineighbor_alltoall, Role);
    TWINS(Neighbor_alltoallv, Ineighbor_alltoallv, Role);
    TWINS(Neighbor_alltoallw, Ineighbor_alltoallw, Role);
}

void wrap_communicators(Table& table) {
    WRAP(Init, Initialises);
    WRAP(Init_thread, Initialises);
    WRAP(Finalize, Finalises);
    Wrapper<"PMPI_Session_init", int(MPI_Info, MPI_Errhandler, Session*), BeginsSession>::add_to(table);
    Wrapper<"PMPI_Session_finalize", int(Session*), EndsSession>::add_to(table);
    Wrapper<"PMPI_Comm_create_from_group", int(MPI_Group, const char*, MPI_Info, MPI_Errhandler, MPI_Comm*),
            MakesCommunicator<4>>::add_to(table);
    WRAP(Comm_dup, MakesCommunicator<1, 0>);
    WRAP(Comm_dup_with_info, MakesCommunicator<2, 0>);
    WRAP(Comm_create, MakesCommunicator<2, 0>);
    WRAP(Comm_create_group, MakesCommunicator<3>);
    WRAP(Comm_split, MakesCommunicator<3, 0>);
    WRAP(Comm_split_type, MakesCommunicator<4, 0>);
    WRAP(Cart_create, MakesCommunicator<5, 0>);
    WRAP(Cart_sub, MakesCommunicator<2, 0>);
    WRAP(Graph_create, MakesCommunicator<5, 0>);
    WRAP(Dist_graph_create, MakesCommunicator<8, 0>);
    WRAP(Dist_graph_create_adjacent, MakesCommunicator<9, 0>);
    WRAP(Intercomm_create, MakesCommunicator<5>);
    WRAP(Intercomm_merge, MakesCommunicator<2>);
    WRAP(Comm_free, Frees<remove_communicator>);
    WRAP(Comm_disconnect, Frees<remove_communicator>);
    WRAP(Comm_idup, Role);
    WRAP(Comm_spawn, Role);
    WRAP(Comm_spawn_multiple, Role);
    WRAP(Comm_accept, Role);
    WRAP(Comm_connect, Role);
}

void wrap_one_sided(Table& table) {
    SIZED(Win_create, MakesWindow<4, 5>);
    SIZED(Win_allocate, MakesWindow<3, 5>);
    SIZED(Win_allocate_shared, MakesWindow<3, 5>);
    WRAP(Win_create_dynamic, MakesWindow<1, 2>);
    WRAP(Win_free, Frees<remove_window>);
    WRAP(Win_fence, Fences);
    TWINS(Put, Rput, Reaches<put, 1, 2, 3, 7>);
    TWINS(Get, Rget, Reaches<MpiKind::get, 1, 2, 3, 7>);
    TWINS(Accumulate, Raccumulate, Reaches<put, 1, 2, 3, 8>);
    TWINS(Get_accumulate, Rget_accumulate, Reaches<put, 1, 2, 6, 11, 10>, Reaches<MpiKind::get, 4, 5, 6, 11>);
    WRAP(Fetch_and_op, Reaches<put, none, 2, 3, 6, 5>, Reaches<MpiKind::get, none, 2, 3, 6>);
    WRAP(Compare_and_swap, Reaches<put, none, 3, 4, 6>, Reaches<MpiKind::get, none, 3, 4, 6>);
    WRAP(Win_post, Role);
    WRAP(Win_start, Role);
    WRAP(Win_complete, Role);
    WRAP(Win_wait, Role);
    WRAP(Win_lock, Role);
    WRAP(Win_unlock, Role);
    WRAP(Win_lock_all, Role);
    WRAP(Win_unlock_all, Role);
    WRAP(Win_flush, Role);
    WRAP(Win_flush_all, Role);
    WRAP(Win_flush_local, Role);
    WRAP(Win_flush_local_all, Role);
}

#define FILE_CALLS(verb)                                                                        \
    TWINS(File_##verb, File_##verb##_all, UsesFile<file_##verb, 4>);                            \
    TWINS(File_##verb##_shared, File_##verb##_ordered, UsesFile<file_##verb, 4>);               \
    TWINS(File_##verb##_at, File_##verb##_at_all, UsesFile<file_##verb, 5>);                    \
    TWINS(File_i##verb, File_i##verb##_all, BeginsFileUse<file_##verb, 2>);                     \
    TWINS(File_i##verb##_at, File_i##verb##_at_all, BeginsFileUse<file_##verb, 3>);             \
    SIZED(File_i##verb##_shared, BeginsFileUse<file_##verb, 2>);                                \
    TWINS(File_##verb##_all_begin, File_##verb##_ordered_begin, BeginsFileUse<file_##verb, 2>); \
    SIZED(File_##verb##_at_all_begin, BeginsFileUse<file_##verb, 3>);                           \
    WRAP(File_##verb##_all_end, Role);                                                          \
    WRAP(File_##verb##_ordered_end, Role);                                                      \
    WRAP(File_##verb##_at_all_end, Role)

void wrap_files(Table& table) {
    FILE_CALLS(read);
    FILE_CALLS(write);
    WRAP(File_open, Role);
    WRAP(File_close, Role);
    WRAP(File_delete, Role);
    WRAP(File_sync, Role);
    WRAP(File_set_view, Role);
    WRAP(File_set_size, Role);
    WRAP(File_preallocate, Role);
    WRAP(File_seek_shared, Role);
    WRAP(File_set_atomicity, Role);
    WRAP(File_set_info, Role);
}

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    start(own_host, library);
    Table table;
    for (const auto wrap : {wrap_point_to_point, wrap_collectives, wrap_communicators, wrap_one_sided, wrap_files})
        wrap(table);
    host->redirect(library, table);
}

}  // namespace fulcrum::plugins::mpi
