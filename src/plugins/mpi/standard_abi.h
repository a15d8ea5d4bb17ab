// The binary interface of MPI 5, on top of Open MPI's mpi.h. The two pass arguments alike, since handles are pointers
// in both. So only the constants that the plugin uses need other values. Any other does not compile.
#pragma once

#include <mpi.h>

#undef OMPI_PREDEFINED_GLOBAL
#undef MPI_COMM_NULL
#undef MPI_COMM_WORLD
#undef MPI_GROUP_NULL
#undef MPI_REQUEST_NULL
#undef MPI_BYTE
#undef MPI_INT64_T
#undef MPI_MAX
#undef MPI_REPLACE
#undef MPI_NO_OP
#undef MPI_ANY_SOURCE
#undef MPI_ANY_TAG
#undef MPI_PROC_NULL
#undef MPI_UNDEFINED
#undef MPI_THREAD_MULTIPLE

#define MPI_COMM_NULL reinterpret_cast<MPI_Comm>(0x100)
#define MPI_COMM_WORLD reinterpret_cast<MPI_Comm>(0x101)
#define MPI_GROUP_NULL reinterpret_cast<MPI_Group>(0x108)
#define MPI_REQUEST_NULL reinterpret_cast<MPI_Request>(0x180)
#define MPI_BYTE reinterpret_cast<MPI_Datatype>(0x247)
#define MPI_INT64_T reinterpret_cast<MPI_Datatype>(0x258)
#define MPI_MAX reinterpret_cast<MPI_Op>(0x23)
#define MPI_REPLACE reinterpret_cast<MPI_Op>(0x3c)
#define MPI_NO_OP reinterpret_cast<MPI_Op>(0x3d)
#define MPI_ANY_SOURCE (-1)
#define MPI_ANY_TAG (-2)
#define MPI_PROC_NULL (-3)
#define MPI_UNDEFINED (-32766)
#define MPI_THREAD_MULTIPLE 4096
