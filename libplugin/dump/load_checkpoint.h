/*
 * The target's record of each database, function and table that loads have made there. It is an
 * entry's names, with:
 *   dump        the identity of the last dump that was begun for it
 *   pieces      how many of that dump's pieces are loaded
 *   done        it is as that dump has it
 *   identity    the source table's
 *   createTime  the target table's, which tells it from a later one of its name
 *   awaited     while it is made, a digest of what it will be, which tells it from the target's own
 *   skipped     why it is not the loads' own after all
 */
#pragma once

#include "dump/manifest.h"

/* `*receipt` is NULL if there is none. */
gboolean load_checkpoint_find(const skep_store *state, const Key *key, json_t **checkpoint,
                              GError **error);
gboolean load_checkpoint_save(const skep_store *state, const json_t *checkpoint, GError **error);
gboolean load_checkpoint_remove(const skep_store *state, const Key *key, GError **error);
json_t *load_checkpoints_list(const skep_store *state, GError **error);

/* The first is for an object that is about to be made, and the second for one that is there,
 * or for NULL in a dry run. */
void load_checkpoint_await(json_t *checkpoint, GBytes *image);
void load_checkpoint_adopt(json_t *checkpoint, const Value *object);

/* Whether nothing is owed up to that dump. */
gboolean load_checkpoint_is_at(const json_t *checkpoint, const char *dump);
/* Whether loads made the object that the target has now. `checkpoint` may be NULL. */
gboolean load_checkpoint_covers(const json_t *checkpoint, const Value *object);
