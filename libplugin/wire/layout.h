/* What a metastore expects in the lists, maps and unions of a request: see rules/layouts.def. */
#pragma once

#include <glib.h>

#include "skep.h"

typedef struct Layout Layout;

typedef struct {
    int id;
    const Layout *layout;
} LayoutField;

struct Layout {
    guint8 type; /* A ThriftType. */
    guint8 is_union;
    const Layout *items[2];    /* A map's key and value, or a list's element twice. */
    const LayoutField *fields; /* Ended by one without a layout; or NULL. */
};

/* Both give NULL where no layout is known. `parent` may be NULL. */
const Layout *layout_of_arguments(skep_bytes method);
const Layout *layout_of_field(const Layout *parent, int id);
