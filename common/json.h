/* Small aids for Jansson: JSON as text, the members of objects and the items of lists. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* A JSON string of any bytes: what is not UTF-8 is replaced. NULL gives JSON's null. */
json_t *json_text(const char *text);
/* {"error": MESSAGE}, the answer of a command that failed. */
json_t *json_error_answer(const char *message);
/* These give compact JSON. Release the result with g_free. */
char *json_to_text(const json_t *json);
char *json_to_sorted_text(const json_t *json);
/* The same, except that a string is given as it is, without quotes. */
char *json_to_plain_text(const json_t *json);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* A member that is absent, or of another type, reads as NULL, FALSE or 0. */
static inline const char *member_text(const json_t *object, const char *member)
{
    return json_string_value(json_object_get(object, member));
}

static inline const char *member_text_or_empty(const json_t *object, const char *member)
{
    return member_text(object, member) ?: "";
}

static inline gboolean member_is(const json_t *object, const char *member, const char *text)
{
    return text != NULL && g_strcmp0(member_text(object, member), text) == 0;
}

static inline gboolean member_flag(const json_t *object, const char *member)
{
    return json_is_true(json_object_get(object, member));
}

static inline json_int_t member_integer(const json_t *object, const char *member)
{
    return json_integer_value(json_object_get(object, member));
}

/* The number of items in a list. */
static inline gsize member_count(const json_t *object, const char *member)
{
    return json_array_size(json_object_get(object, member));
}

static inline guint64 member_u64(const json_t *object, const char *member)
{
    return (guint64)member_integer(object, member);
}

static inline void member_set_u64(json_t *object, const char *member, guint64 number)
{
    json_object_set_new(object, member, json_integer((json_int_t)number));
}

/* Visits a JSON list. Anything else has no items. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name. */
#define FOR_EACH_ITEM(item, list)                                                                  \
    for (json_t *item = NULL, *item##_at = NULL;                                                   \
         (item = json_array_get(list, GPOINTER_TO_SIZE(item##_at))) != NULL;                       \
         item##_at = GSIZE_TO_POINTER(GPOINTER_TO_SIZE(item##_at) + 1))
/* NOLINTEND(bugprone-macro-parentheses) */
