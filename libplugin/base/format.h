/*
 * The versions of the order's format. A format says what entries may hold and how zones interpret
 * them, so a new one starts only once every zone can read it (docs/architecture.md). These numbers
 * are stored, and must not change.
 */
#pragma once

typedef enum {
    FORMAT_1 = 1,
    FORMAT_2,                /* A root has several spellings, and more parameters hold paths. */
    ORDER_FORMAT = FORMAT_2, /* The newest that this release reads. */
} Format;
