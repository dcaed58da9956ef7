/*
 * A digest of each object in a metastore, by a comparison that owes nothing to the library's.
 * It leaves out the zone's root, and what each metastore assigns for itself.
 */
#pragma once

#include "model/model.h"

#define MAX_OBJECTS 384

/* By the number of the object's name. 0 means absent. */
typedef struct {
    guint64 digests[MAX_OBJECTS];
} ObjectDigests;

/* Numbers the names of objects, such as "partition sales.a/p=1". */
typedef struct {
    GPtrArray *names;
    GHashTable *numbers;
    GHashTable *descriptions; /* Digest to text, in a traced run. */
} Register;

void register_init(Register *objects, gboolean described);
void register_clear(Register *objects);
guint register_number(Register *objects, const char *name);
const char *register_describe(const Register *objects, guint64 digest);

void object_digests_take(Register *objects, const Model *model, ObjectDigests *digests);
