/* Exponential backoff: delays that double from one try to the next. It reads no clock. */
#pragma once

#include <glib.h>

/* The delays are in whichever unit its user gives `first` and `longest`. */
typedef struct {
    guint64 first, longest;
    guint64 last; /* The delay that was given last, or 0 if none was since the last reset. */
} Backoff;

/* The delay before the next try. */
static inline guint64 backoff_next(Backoff *backoff)
{
    backoff->last = CLAMP(backoff->last * 2, backoff->first, backoff->longest);
    return backoff->last;
}

static inline void backoff_reset(Backoff *backoff)
{
    backoff->last = 0;
}
