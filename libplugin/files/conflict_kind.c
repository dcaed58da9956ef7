/* Names and explains each kind of conflict. */
#include "files/conflict_kind.h"

static const struct {
    ConflictKind kind;
    const char *name, *explanation;
} KINDS[] = {
    {CONFLICT_OVERWRITES, "overwrites",
     "two zones overwrote or compacted it at once; the later one's rows are kept, and the others "
     "are in the trash"},
    {CONFLICT_TRUNCATION, "truncation",
     "one zone emptied it while another overwrote or compacted it; the new files are kept"},
    {CONFLICT_EMPTY_FOLDER, "emptyFolder",
     "two zones wrote its first rows at once; all are kept, which is wrong if both overwrote it"},
    {CONFLICT_LANDING, "landing",
     "a client wrote there while another zone's files were being moved into place; both zones' "
     "rows are kept, which is wrong if the client overwrote it"},
    {CONFLICT_EQUAL_FILES, "equalFiles",
     "two zones got a file of the same name and bytes; it counts once, which is wrong if two "
     "inserts wrote it"},
    {CONFLICT_LOST_INDEX, "lostIndex",
     "it changed while a zone had no index of its files, so rows that were removed may be back"},
    {CONFLICT_FORK, "fork",
     "two zones committed at once, so its history forked; the later one's commits are in the "
     "trash"},
};

char *conflict_kinds_explain(guint kinds)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(KINDS); i++) {
        if ((kinds & KINDS[i].kind) != 0)
            g_string_append_printf(text, "%s%s", text->len > 0 ? ". Also, " : "",
                                   KINDS[i].explanation);
    }
    return g_string_free(text, FALSE);
}

json_t *conflict_kinds_to_json(guint kinds)
{
    json_t *names = json_array();
    for (guint i = 0; i < G_N_ELEMENTS(KINDS); i++) {
        if ((kinds & KINDS[i].kind) != 0)
            json_array_append_new(names, json_string(KINDS[i].name));
    }
    return names;
}
