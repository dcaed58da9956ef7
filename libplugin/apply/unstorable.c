/* Looks for the field whose text is too long, or outside the database's character set. */
#include "apply/unstorable.h"

#include <string.h>

#include "catalog/compare.h"

/* The narrowest columns in which Hive's schemas keep a user's text. */
enum { NARROW_COLUMN = 256, LAST_OF_LATIN_1 = 0xFF };

typedef enum { FLAW_NONE, FLAW_CHARACTERS, FLAW_LENGTH } Flaw;

/* Only a failure of the database can be due to a text. Most do not give their cause. */
static gboolean is_of_the_database(const GError *refusal)
{
    static const char *const WORDS[] = {"request failed", "JDO", "SQL", "using statement"};
    for (guint i = 0; refusal != NULL && i < G_N_ELEMENTS(WORDS); i++) {
        if (strstr(refusal->message, WORDS[i]) != NULL)
            return TRUE;
    }
    return FALSE;
}

static Flaw suspect_text(const char *wanted)
{
    for (const char *at = wanted; *at != '\0'; at = g_utf8_next_char(at)) {
        if (g_utf8_get_char(at) > LAST_OF_LATIN_1)
            return FLAW_CHARACTERS;
    }
    return g_utf8_strlen(wanted, -1) > NARROW_COLUMN ? FLAW_LENGTH : FLAW_NONE;
}

/* MySQL stores a question mark for a character that it lacks, and cuts what is too long. */
static Flaw compare_texts(const char *wanted, const char *found)
{
    gsize same = 0;
    while (wanted[same] != '\0' && wanted[same] == found[same])
        same++;
    if (found[same] == '?' && (guchar)wanted[same] > 0x7F)
        return FLAW_CHARACTERS;
    return found[same] == '\0' && wanted[same] != '\0' && same >= NARROW_COLUMN ? FLAW_LENGTH
                                                                                : FLAW_NONE;
}

static Flaw find_flaw(json_t *wanted, const json_t *found, gboolean was_refused)
{
    const char *text = json_string_value(wanted);
    if (text != NULL)
        return was_refused             ? suspect_text(text)
               : json_is_string(found) ? compare_texts(text, json_string_value(found))
                                       : FLAW_NONE;
    Flaw flaw = FLAW_NONE;
    for (size_t i = 0; flaw == FLAW_NONE && i < json_array_size(wanted); i++)
        flaw = find_flaw(json_array_get(wanted, i), json_array_get(found, i), was_refused);
    for (void *at = json_object_iter(wanted); flaw == FLAW_NONE && at != NULL;
         at = json_object_iter_next(wanted, at))
        flaw = find_flaw(json_object_iter_value(at),
                         json_object_get(found, json_object_iter_key(at)), was_refused);
    return flaw;
}

static char *describe(Flaw flaw, const char *field, const GError *refusal)
{
    gboolean is_sure = refusal == NULL || strstr(refusal->message, "mix of collations") != NULL ||
                       strstr(refusal->message, "Incorrect string value") != NULL;
    return g_strdup_printf("; this zone's database %s store the text in %s: %s",
                           is_sure ? "cannot" : "may be unable to", field,
                           flaw == FLAW_LENGTH
                               ? "it is too long"
                               : "it has characters outside the column's character set");
}

char *unstorable_explain(const Step *step, GBytes *found, const GError *refusal)
{
    if (step->after.key == NULL || (refusal != NULL && !is_of_the_database(refusal)))
        return g_strdup("");
    g_autoptr(json_t) differences =
        image_differences(step->after.key->kind, step->after.image, found);
    FOR_EACH_ITEM (difference, differences) {
        Flaw flaw = find_flaw(json_object_get(difference, "expected"),
                              json_object_get(difference, "found"), refusal != NULL);
        if (flaw != FLAW_NONE)
            return describe(flaw, member_text(difference, "field"), refusal);
    }
    return g_strdup("");
}
