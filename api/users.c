/* Reads the token files, and finds the user and role of a token. */
#include "api/users.h"

#include "common/error.h"

#define USERS_FILE "skep.api.users.file"
#define FIRST_USER "admin"

typedef struct {
    char *name;
    Role role;
} User;

struct Users {
    const Settings *settings;
    GMutex lock;         /* Guards `by_hash`. */
    GHashTable *by_hash; /* Of the token, so that the time of a lookup tells nothing of it. */
};

static void user_free(void *user)
{
    g_free(((User *)user)->name);
    g_free(user);
}

static char *hash(const char *token)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
}

static gboolean add(GHashTable *by_hash, const char *name, Role role, const char *token)
{
    return g_hash_table_insert(by_hash, hash(token),
                               g_memdup2(&(User){g_strdup(name), role}, sizeof(User)));
}

/* No message quotes the line, whose words may be in the wrong order. */
static gboolean read_line(GHashTable *by_hash, const char *line, GError **error)
{
    if (*line == '\0' || *line == '#')
        return TRUE;
    g_auto(GStrv) words = g_regex_split_simple("\\s+", line, 0, 0);
    if (g_strv_length(words) != 3)
        return FAIL(error, "expected a name, a role and a token, parted by spaces");
    Role role = g_ascii_strcasecmp(words[1], "admin") == 0       ? ROLE_ADMIN
                : g_ascii_strcasecmp(words[1], "read-only") == 0 ? ROLE_READ_ONLY
                                                                 : ROLE_NONE;
    if (role == ROLE_NONE)
        return FAIL(error, "the second word must be admin or read-only");
    return add(by_hash, words[0], role, words[2]) ||
           FAIL(error, "an earlier line, or skep.api.token.file, has the same token");
}

static gboolean read_file(GHashTable *by_hash, const char *path, GError **error)
{
    g_autofree char *text = settings_read_text_file(path, error);
    g_auto(GStrv) lines = text != NULL ? g_regex_split_simple("\\R", text, 0, 0) : NULL;
    for (guint i = 0; lines != NULL && lines[i] != NULL; i++) {
        if (!read_line(by_hash, g_strstrip(lines[i]), error)) {
            g_prefix_error(error, "%s:%u: ", path, i + 1);
            return FALSE;
        }
    }
    return lines != NULL;
}

gboolean users_reload(Users *users, GError **error)
{
    g_autoptr(GHashTable) by_hash =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, user_free);
    g_autofree char *token = settings_read_token(users->settings, "skep.api.token.file", error);
    g_autofree char *path = settings_dup_path(users->settings, USERS_FILE);
    if (token == NULL)
        return FALSE;
    add(by_hash, FIRST_USER, ROLE_ADMIN, token);
    if (path != NULL && !read_file(by_hash, path, error)) {
        g_prefix_error(error, USERS_FILE ": ");
        return FALSE;
    }
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&users->lock);
    g_clear_pointer(&users->by_hash, g_hash_table_unref);
    users->by_hash = g_steal_pointer(&by_hash);
    return TRUE;
}

Users *users_load(const Settings *settings, GError **error)
{
    Users *users = g_new0(Users, 1);
    users->settings = settings;
    g_mutex_init(&users->lock);
    if (!users_reload(users, error))
        g_clear_pointer(&users, users_free);
    return users;
}

void users_free(Users *users)
{
    g_clear_pointer(&users->by_hash, g_hash_table_unref);
    g_mutex_clear(&users->lock);
    g_free(users);
}

Role users_find(Users *users, const char *token, char **name)
{
    g_autofree char *key = hash(token);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&users->lock);
    const User *user = g_hash_table_lookup(users->by_hash, key);
    if (user == NULL)
        return ROLE_NONE;
    *name = g_strdup(user->name);
    return user->role;
}
