/* A thread's time slice, on Linux 6.12 and later. New threads and child processes inherit it. */
#pragma once

/*
 * For threads that work for a moment between waits: they are woken at once, where they would wait
 * out a busy process's slice. Their share of the processor is the same.
 */
void time_slice_shorten(void);
/* For long work, which a short slice only interrupts. It is safe between fork and exec. */
void time_slice_restore(void);
