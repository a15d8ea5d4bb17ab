// A library whose one busy function is named by -DNAME.
#include "work.h"

#ifndef NAME
#define NAME plugin_work
#endif

#ifdef FIXED_WORK
SEPARATE static void NAME(double seconds) { WORK(1000 * seconds); }
#else
SEPARATE static void NAME(double seconds) { WORK_FOR(seconds); }
#endif

extern "C" void enter(double seconds) { NAME(seconds), KEEP_FRAME(); }
