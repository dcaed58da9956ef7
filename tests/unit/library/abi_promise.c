/* What lets a program outlive the library's releases, and share a process with other users of it.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <glib.h>
#include <skep.h>

#define END_OF(type, member) (offsetof(type, member) + sizeof(((type *)NULL)->member))

enum { LOADS = 200, LATER_BYTES = 64, MAX_TURNS = 10000, TURN_MS = 10 };

/* drop_database("sales"), in the binary protocol. The terminating NUL ends its arguments. */
static const char DROP[] = "\x80\x01\0\x01\0\0\0\x0d"
                           "drop_database\0\0\0\0\x0b\0\x01\0\0\0\x05sales";

typedef struct {
    void *handle;
    const skep_api *api;
} Library;

/* A zone with an order of its own and a metastore that is down, in virtual time. */
typedef struct {
    const skep_api *api;
    skep_connector *connector;
    skep_engine *engine;
    GPtrArray *entries; /* Of GBytes. */
    GArray *ids;
    guint acknowledged;
    uint64_t next, now_ms;
    GQueue tasks;
    skep_status status;
    char *answer;
} Zone;

/* How much of each struct the caller knows. */
typedef struct {
    size_t host, options, connector, session;
} Sizes;

static const Sizes WHOLE = {sizeof(skep_host), sizeof(skep_engine_options), sizeof(skep_connector),
                            sizeof(skep_session)};

static Library library_open(void)
{
    void *handle = dlopen(g_getenv("SKEP_LIBRARY"), RTLD_NOW | RTLD_LOCAL);
    g_assert_nonnull(handle);
    return (Library){handle, ((skep_get_api_fn)dlsym(handle, "skep_get_api"))(SKEP_ABI_VERSION)};
}

/* A copy of exactly `size` bytes, so that ASan sees a read past them. Later members hold rubbish.
 */
static void *resized(const void *whole, size_t whole_size, size_t size)
{
    void *copy = memset(g_malloc(size), 0xa5, size);
    memcpy(copy, whole, MIN(size, whole_size));
    *(size_t *)copy = size;
    return copy;
}

static void propose(void *context, uint64_t id, skep_bytes entry)
{
    Zone *zone = context;
    g_ptr_array_add(zone->entries, g_bytes_new(entry.data, entry.size));
    g_array_append_val(zone->ids, id);
}

static void read_from(void *zone, uint64_t position)
{
    ((Zone *)zone)->next = position;
}

static void pause_delivery(void *zone)
{
    read_from(zone, 0);
}

static uint64_t now_ms(void *zone)
{
    return ((Zone *)zone)->now_ms;
}

static void wake_at(void *zone G_GNUC_UNUSED, uint64_t time_ms G_GNUC_UNUSED)
{
}

static uint64_t random_number(void *zone G_GNUC_UNUSED)
{
    return g_random_int();
}

static void run(void *zone, skep_task *task)
{
    g_queue_push_tail(&((Zone *)zone)->tasks, task);
}

static skep_status load(void *zone G_GNUC_UNUSED, skep_record_fn record G_GNUC_UNUSED,
                        void *argument G_GNUC_UNUSED)
{
    return SKEP_OK;
}

static skep_status save(void *zone G_GNUC_UNUSED, const char *const *keys G_GNUC_UNUSED,
                        const skep_bytes *values G_GNUC_UNUSED, size_t count G_GNUC_UNUSED)
{
    return SKEP_OK;
}

static void call_metastore(void *context G_GNUC_UNUSED, const skep_session *session G_GNUC_UNUSED,
                           skep_bytes request G_GNUC_UNUSED, uint32_t timeout_ms G_GNUC_UNUSED,
                           skep_result_fn result, void *argument)
{
    result(argument, SKEP_UNAVAILABLE, (skep_bytes){"it is down", strlen("it is down")});
}

static void take_answer(void *context, skep_status status, skep_bytes bytes)
{
    Zone *zone = context;
    zone->status = status;
    zone->answer = g_utf8_make_valid(bytes.data, (gssize)bytes.size);
}

static void lock(Zone *zone)
{
    const skep_api *api = zone->api;
    for (; zone->acknowledged < zone->ids->len; zone->acknowledged++)
        api->engine_proposed(zone->engine, g_array_index(zone->ids, uint64_t, zone->acknowledged),
                             SKEP_OK);
    while (zone->next != 0 && zone->next <= zone->entries->len) {
        uint64_t position = zone->next++;
        skep_bytes entry = {0};
        entry.data = g_bytes_get_data(zone->entries->pdata[position - 1], &entry.size);
        api->engine_deliver(zone->engine, position, entry, zone->entries->len);
    }
    skep_task *task = g_queue_pop_head(&zone->tasks);
    if (task != NULL) {
        api->task_run(task);
        api->engine_task_done(zone->engine, task);
    }
    zone->now_ms += TURN_MS;
    api->engine_tick(zone->engine);
}

static char *wait_for_answer(Zone *zone)
{
    for (guint i = 0; i == 0 || zone->answer == NULL; i++) {
        g_assert_cmpuint(i, <, MAX_TURNS);
        lock(zone);
    }
    return g_steal_pointer(&zone->answer);
}

static gboolean answer_holds(Zone *zone, const char *command, const char *arguments,
                             const char *text)
{
    zone->api->engine_command(zone->engine, command, arguments, take_answer, zone);
    g_autofree char *answer = wait_for_answer(zone);
    return zone->status == SKEP_OK && strstr(answer, text) != NULL;
}

static Zone *zone_start(const skep_api *api, Sizes sizes)
{
    Zone *zone = g_new0(Zone, 1);
    const skep_connector connector = {.call = call_metastore};
    *zone = (Zone){
        .api = api,
        .connector = resized(&connector, sizeof connector, sizes.connector),
        .entries = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .ids = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
    };
    const skep_host host = {
        .context = zone,
        .zone = "zone",
        .incarnation = 1,
        .log_identity = "log",
        .max_entry_size = 1 << 20,
        .connector = zone->connector,
        .propose = propose,
        .read_from = read_from,
        .pause = pause_delivery,
        .now_ms = now_ms,
        .wake_at = wake_at,
        .random = random_number,
        .run = run,
        .load = load,
        .save = save,
    };
    g_autofree void *given_host = resized(&host, sizeof host, sizes.host);
    g_autofree void *options = resized(&(skep_engine_options){0}, WHOLE.options, sizes.options);
    g_assert_cmpint(api->engine_new(given_host, options, &zone->engine, NULL), ==, SKEP_OK);
    for (guint i = 0; !answer_holds(zone, "status", NULL, "\"running\""); i++)
        g_assert_cmpuint(i, <, MAX_TURNS);
    return zone;
}

static void zone_stop(Zone *zone)
{
    zone->api->engine_free(zone->engine);
    g_queue_clear(&zone->tasks);
    g_ptr_array_unref(zone->entries);
    g_array_unref(zone->ids);
    g_free(zone->connector);
    g_free(zone);
}

static void add_rule(Zone *zone, const char *database)
{
    g_autofree char *rule =
        g_strdup_printf("{\"dbNamePattern\": \"%s\", \"tableNamePattern\": \"*\"}", database);
    g_assert_true(answer_holds(zone, "rules.addHive", rule, database));
}

/* Far enough that every struct has been read: the write gets its claim, and reaches the connector.
 */
static void live_once(const skep_api *api, Sizes sizes)
{
    Zone *zone = zone_start(api, sizes);
    add_rule(zone, "sales");
    g_autofree void *session =
        resized(&(skep_session){.user = "ann"}, WHOLE.session, sizes.session);
    api->engine_write(zone->engine, session, (skep_bytes){DROP, sizeof DROP}, take_answer, zone);
    g_autofree char *answer = wait_for_answer(zone);
    g_assert_cmpint(zone->status, ==, SKEP_UNAVAILABLE);
    g_assert_nonnull(strstr(answer, "it is down"));
    zone_stop(zone);
}

static void *load_and_live(void *argument G_GNUC_UNUSED)
{
    Library library = library_open();
    live_once(library.api, WHOLE);
    g_assert_cmpint(dlclose(library.handle), ==, 0);
    return NULL;
}

/* Each thread ends after its dlclose, when a destructor of thread-local data would find no code. */
static void is_loaded_and_unloaded_from_threads(void **state G_GNUC_UNUSED)
{
    for (guint i = 0; i < LOADS / 2; i++) {
        GThread *other = g_thread_new(NULL, load_and_live, NULL);
        g_thread_join(g_thread_new(NULL, load_and_live, NULL));
        g_thread_join(other);
    }
}

static void two_engines_share_nothing(void **state G_GNUC_UNUSED)
{
    Library libraries[] = {library_open(), library_open()};
    Zone *first = zone_start(libraries[0].api, WHOLE);
    Zone *second = zone_start(libraries[1].api, WHOLE);
    add_rule(first, "apples");
    add_rule(second, "pears");
    assert_false(answer_holds(first, "rules.get", NULL, "pears"));
    assert_false(answer_holds(second, "rules.get", NULL, "apples"));

    zone_stop(first);
    assert_int_equal(dlclose(libraries[0].handle), 0);
    add_rule(second, "plums");
    assert_true(answer_holds(second, "rules.get", NULL, "pears"));
    zone_stop(second);
    assert_int_equal(dlclose(libraries[1].handle), 0);
}

static void takes_shorter_and_longer_structs(void **state G_GNUC_UNUSED)
{
    Library library = library_open();
    const Sizes least = {END_OF(skep_host, save), sizeof(size_t), END_OF(skep_connector, call),
                         sizeof(size_t)};
    for (size_t more = 0; more <= WHOLE.host + LATER_BYTES; more += sizeof(void *))
        live_once(library.api, (Sizes){least.host + more, least.options + more,
                                       least.connector + more, least.session + more});
    assert_int_equal(dlclose(library.handle), 0);
}

static void takes_shorter_and_longer_connector_options(void **state G_GNUC_UNUSED)
{
    Library library = library_open();
    const skep_connector_options whole = {.uris = "thrift://127.0.0.1:1",
                                          .protocol = SKEP_PROTOCOL_COMPACT};
    for (size_t size = sizeof(size_t); size <= sizeof whole + LATER_BYTES; size += sizeof(void *)) {
        g_autofree void *options = resized(&whole, sizeof whole, size);
        skep_connector *connector = NULL;
        if (size > sizeof whole) {
            assert_int_equal(library.api->connector_new(options, &connector, NULL), SKEP_INVALID);
            memset((char *)options + sizeof whole, 0, size - sizeof whole);
        }
        assert_int_equal(library.api->connector_new(options, &connector, NULL),
                         size < END_OF(skep_connector_options, uris) ? SKEP_INVALID : SKEP_OK);
        if (connector != NULL)
            assert_int_equal(connector->protocol == SKEP_PROTOCOL_COMPACT,
                             size >= END_OF(skep_connector_options, protocol));
        library.api->connector_free(connector);
    }
    assert_int_equal(dlclose(library.handle), 0);
}

static void refuses_a_session_or_limits_without_a_size(void **state G_GNUC_UNUSED)
{
    Library library = library_open();
    Zone *zone = zone_start(library.api, WHOLE);
    library.api->engine_write(zone->engine, &(skep_session){.user = "bob"},
                              (skep_bytes){DROP, sizeof DROP}, take_answer, zone);
    g_autofree char *answer = wait_for_answer(zone);
    assert_int_equal(zone->status, SKEP_INVALID);
    assert_non_null(strstr(answer, "skep_session.size"));
    zone_stop(zone);
    assert_null(
        library.api->request_scanner_new(SKEP_PROTOCOL_BINARY, &(skep_limits){.max_bytes = 9}));
    assert_int_equal(dlclose(library.handle), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_loaded_and_unloaded_from_threads),
        cmocka_unit_test(two_engines_share_nothing),
        cmocka_unit_test(takes_shorter_and_longer_structs),
        cmocka_unit_test(refuses_a_session_or_limits_without_a_size),
        cmocka_unit_test(takes_shorter_and_longer_connector_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
