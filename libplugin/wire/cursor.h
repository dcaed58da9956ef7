/* A Thrift transport over memory. ThriftMemoryBuffer will not do: its reads are quadratic. */
#pragma once

#include <thrift/c_glib/transport/thrift_transport.h>

#include "skep.h"

typedef struct {
    ThriftTransport parent;
    skep_bytes unread; /* Borrowed. */
    GString *written;  /* Borrowed. */
} Cursor;

Cursor *cursor_new(void);
