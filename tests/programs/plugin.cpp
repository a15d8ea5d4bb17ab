// A library whose one busy function is named by -DNAME.
#include "work.h"

#ifndef NAME
#define NAME plugin_work
#endif

SEPARATE static void NAME(double seconds) { WORK_FOR(seconds); }

extern "C" void enter(double seconds) { NAME(seconds), KEEP_FRAME(); }
