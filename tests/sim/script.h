/* The words of the scripted runs. Tables and paths are those of the database `sales`. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "chaos.h"
#include "rows.h"
#include "store.h"

enum { SEPARATE, SHARED };

World *start(guint zones, gboolean shared);
/* On separate storage, with files mirrored. The second zone's store is S3, and the rest HDFS. */
World *start_mirroring(guint zones);
/* Fails with the trace, also if a promise is broken. */
void expect(const World *world, gboolean holds, const char *what);
#define EXPECT(world, condition) expect(world, condition, #condition)
/* Statements with "; " between them, each of which must succeed. */
void run(Zone *zone, const char *script);
void finish(World *world);

gboolean has_table(const Zone *zone, const char *name);
gboolean has_path(const Zone *zone, const char *path);
/* Writes a file as a client would, and tells nobody. NULL rows delete it, or a folder. */
void put_file(Zone *zone, const char *path, const char *rows);
/* Whether a reader of "a" or "a/p=1" gets just these, sorted and with spaces between. */
gboolean reads(const Zone *zone, const char *name, const char *rows);
gboolean is_in_state(Zone *zone, const char *state);
/* `since` is a length that the trace has had. */
guint count_in_trace(const World *world, gsize since, const char *text);
gsize count_in_status(Zone *zone, const char *list);

/* Submits a write, and returns at the moment that its metastore has run it. */
const ClientWrite *write_until_landed(Zone *zone, const char *statement);
/* Lets time pass until the last late call is that close to landing. */
void run_until_before_landing(World *world, guint lead_ms);
