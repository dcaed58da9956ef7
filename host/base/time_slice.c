/* Sets the calling thread's time slice with sched_setattr. */
#include "host/base/time_slice.h"

#include <glib.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DEFAULT_SLICE = 0, SHORT_SLICE_NS = 100000 };

static void set_slice(guint64 slice_ns)
{
    /* struct sched_attr, which glibc 2.36 lacks. */
    struct {
        guint32 size, policy;
        guint64 flags;
        gint32 nice;
        guint32 priority;
        guint64 runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime_ns = slice_ns;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void time_slice_shorten(void)
{
    set_slice(SHORT_SLICE_NS);
}

void time_slice_restore(void)
{
    set_slice(DEFAULT_SLICE);
}
