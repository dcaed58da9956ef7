/*
 * The target's record of each database, function and table that loads have made there. It is an
 * entry's names, with:
 *   dump        the identity of the last dump that was begun for it
 *   pieces      how many of that dump's pieces are loaded
 *   done        it is as that dump has it
 *   identity    the source table's
 *   createTime  the target table's, which tells it from a later one of its name
 *   awaited     while it is made, a digest of what it will be, which tells it from the target's own
 *   skipped     why loads leave the object alone
 */
#pragma once

#include "dump/manifest.h"

/* `*checkpoint` is NULL if there is none. */
gboolean load_checkpoint_find(const skep_store *state, const Key *key, json_t **checkpoint,
                              GError **error);
gboolean load_checkpoint_save(const skep_store *state, const json_t *checkpoint, GError **error);
gboolean load_checkpoint_remove(const skep_store *state, const Key *key, GError **error);
/* A damaged one names no object. */
json_t *load_checkpoints_list(const skep_store *state, GError **error);

/* Records the digest of an object that is about to be made. */
void load_checkpoint_await(json_t *checkpoint, GBytes *image);
/* Records that the object now exists. `object` is NULL in a dry run. */
void load_checkpoint_adopt(json_t *checkpoint, const Value *object);

/* Whether the object is loaded up to that dump, or is skipped. */
gboolean load_checkpoint_is_at(const json_t *checkpoint, const char *dump);
/* Whether loads made the object that the target has now. `checkpoint` may be NULL. */
gboolean load_checkpoint_covers(const json_t *checkpoint, const Value *object);
