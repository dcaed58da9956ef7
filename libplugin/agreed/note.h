/* A note tells the agreed catalog of one change that this zone's metastore shows. */
#pragma once

#include "change/change.h"
#include "state/scope.h"

typedef enum {
    NOTE_AGREED,  /* Every zone has made the change. */
    NOTE_COPIED,  /* A repair has copied these objects from here. They replace no record. */
    NOTE_ADOPTED, /* They were here before Skep looked. Their paths are this zone's. */
} NoteKind;

/* Immutable, and refcounted once note_new has copied it. */
typedef struct {
    NoteKind kind;
    GBytes *change; /* Packed. */
    Scope *scope;
    Ruleset *rules;     /* NULL if its paths are this zone's already. */
    const char *origin; /* May be NULL. */
    GTree *marks;       /* The diverged objects, whose steps do not count; or NULL. */
    guint64 position;   /* Of its claim, if it is agreed. */
    guint64 event;      /* If it is adopted: the last event that its reading may show. */
} Note;

Note *note_new(Note parts);
void note_unref(Note *note);
/* The steps that count in `zone`. With `with_paths`, their images have that zone's. */
Change *note_open(const Note *note, const char *zone, gboolean with_paths);

/* The database, function or table that is, or holds, the object. It borrows the names. */
Key key_of_holder(const Key *key);
