/* A bounded table of each user's last error. */
#include "proxy/core/recent_errors.h"

enum { MAX_USERS = 1024, MAX_TEXT_BYTES = 2000 };

typedef struct {
    char *user; /* A digest, as a client can make its name any length. */
    char *text;
} UserError;

static void user_error_free(void *data)
{
    UserError *error = data;
    g_free(error->user);
    g_free(error->text);
    g_free(error);
}

void recent_errors_clear(RecentErrors *errors)
{
    g_queue_clear_full(&errors->latest_first, user_error_free);
}

static char *digest_of(const char *user)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, user ?: "", -1);
}

static int compare_user(const void *error, const void *user)
{
    return strcmp(((const UserError *)error)->user, user);
}

void recent_errors_add(RecentErrors *errors, const char *user, const char *text)
{
    GQueue *queue = &errors->latest_first;
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%TZ");
    UserError *error = g_new(UserError, 1);
    *error = (UserError){digest_of(user), g_strdup_printf("%s %.*s", time, MAX_TEXT_BYTES, text)};
    GList *replaced = g_queue_find_custom(queue, error->user, compare_user)
                          ?: (queue->length >= MAX_USERS ? queue->tail : NULL);
    if (replaced != NULL) {
        user_error_free(replaced->data);
        g_queue_delete_link(queue, replaced);
    }
    g_queue_push_head(queue, error);
}

const char *recent_errors_find(const RecentErrors *errors, const char *user)
{
    g_autofree char *digest = digest_of(user);
    const GList *found = g_list_find_custom(errors->latest_first.head, digest, compare_user);
    return found != NULL ? ((const UserError *)found->data)->text
                         : "This proxy remembers no error for this user";
}
