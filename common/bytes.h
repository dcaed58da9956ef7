/* Views of text and of GLib's buffers as skep_bytes. Each borrows from its argument. */
#pragma once

#include <glib.h>

#include "skep.h"

static inline skep_bytes bytes_of_text(const char *text)
{
    return (skep_bytes){text, strlen(text)};
}

static inline skep_bytes bytes_of_array(const GByteArray *array)
{
    return (skep_bytes){array->data, array->len};
}

static inline skep_bytes bytes_view(GBytes *bytes)
{
    return (skep_bytes){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

static inline gboolean bytes_are_text(skep_bytes bytes, const char *text)
{
    return strlen(text) == bytes.size && memcmp(bytes.data, text, bytes.size) == 0;
}
