/* A one-slot cache that threads share, for an object that is expensive to make. */
#pragma once

#include <glib.h>

typedef struct {
    gpointer object;
} Spare;

/* NULL if none is kept. */
static inline gpointer spare_take(Spare *spare)
{
    return g_atomic_pointer_exchange(&spare->object, NULL);
}

/* Returns the one that was kept before, or NULL, for the caller to free. */
static inline gpointer spare_swap(Spare *spare, gpointer object)
{
    return g_atomic_pointer_exchange(&spare->object, object);
}
