/*
 * Finds the route of a request. To add routes, write a table of them in a file of their own, list
 * it in router.c, and describe them in openapi.yaml.
 */
#pragma once

#include "api/body.h"
#include "api/reply.h"

#define API_BASE_PATH "/plugin/hive"

/* clang-format off */
#define WAIT {FLAG_OPTION("wait", "false")}
/* clang-format on */

typedef struct Route Route;

typedef struct {
    const Route *route;
    const ApiCommands *commands;
    struct MHD_Connection *connection;
    json_t *arguments; /* The path's {variables}, the query's parameters and the body's fields. */
    char *base_url;    /* As the client reached it, with no slash at the end. */
} Request;

struct Route {
    const char *method;
    const char *path; /* Below /plugin/hive. Of two that match, the earlier one wins. */
    const char *name; /* In the WADL and in openapi.yaml. */
    Reply (*handle)(const Request *request);
    const char *element;      /* The root of its answer in XML. */
    const char *command;      /* For the handler. */
    const Option *parameters; /* NULL if it takes none. */
    const BodyShape *body;    /* NULL if it takes none. */
    const void *detail;       /* For the handler. */
};

/* Each table ends with a NULL method. */
const Route *rule_routes(void);
const Route *member_routes(void);
const Route *scan_routes(void);
const Route *trash_routes(void);
const Route *task_routes(void);
const Route *catalog_routes(void);
const Route *event_routes(void);
const Route *policy_routes(void);
const Route *diagnosis_routes(void);
const Route *wadl_routes(void);

/* Of Route: those of all the tables. */
GPtrArray *router_list(void);

/* An argument or a header, or NULL if the request lacks it. */
const char *request_text(const Request *request, const char *name);
const char *request_header(const Request *request, const char *name);
/* Takes away a flag that is meant for the route, not for its command. */
gboolean request_take_flag(const Request *request, const char *name);

/* The handler that answers with the route's command, run on the request's arguments. */
Reply route_run_command(const Request *request);
/* Takes the reply that shows a thing. If it was found, answers with the route's command. */
Reply route_run_if_found(const Request *request, Reply found);
/* The same, but answers with the thing unless the command fails. */
Reply route_remove(const Request *request, Reply found);
/* Runs the command that starts a task or run, and awaits its end if the request has `wait`. */
Reply route_start(const Request *request, const char *follow_command, const char *identity);
/*
 * Replaces a running task or run with the answer to `command`, on its `identity` member, until it
 * has ended. If the host stops, it is left as it was last seen.
 */
void route_await_end(const Request *request, const char *command, const char *identity,
                     Reply *reply);

/*
 * `path` is as it was sent. Adds its variables to `arguments`. Without a route for this method,
 * gives NULL, and appends to `allowed` the methods that the path has.
 */
const Route *router_find(const char *method, const char *path, json_t *arguments, GString *allowed);
