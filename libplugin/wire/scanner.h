/* Finds the end of each Thrift message in a stream, wherever the stream is cut. See skep_api. */
#pragma once

#include <glib.h>

#include "skep.h"

skep_scanner *scanner_new(skep_protocol protocol, uint64_t max_size);
/* This one also inspects each request (inspector.h). After a failure, any scanner repeats it. */
skep_scanner *request_scanner_new(skep_protocol protocol, const skep_limits *limits);
skep_scan scanner_feed(skep_scanner *scanner, skep_bytes bytes, size_t *used);
void scanner_free(skep_scanner *scanner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(skep_scanner, scanner_free)

/* The size of the list, in the compact protocol, that `bytes` begin with; 0 if it is malformed. */
gsize scan_compact_list(skep_bytes bytes);
