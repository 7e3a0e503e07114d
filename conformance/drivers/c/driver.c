// The C driver. A line with an odd id uses the blocking call, on a thread of its own, and one with
// an even id the callback form, if there is one, so that the scenarios cover both.

#include "driver.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_LINES = 1 << 18 };

static line lines[MOST_LINES];

void require(bool condition, const char *what) {
    if (condition) return;
    (void)fprintf(stderr, "driver: %s (%s)\n", what, dlock_last_error());
    abort();
}

void must(dlock_status status) {
    require(status == DLOCK_OK, "a call failed");
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

json_t *field(const line *self, const char *key) {
    return json_object_get(self->fields, key);
}

static line *named(json_t *id) {
    json_int_t number = json_integer_value(id);
    require(number > 0 && number < MOST_LINES, "an id is out of range");
    return &lines[number];
}

bool is(const line *self, const char *op) {
    return strcmp(json_string_value(field(self, "op")), op) == 0;
}

static bool asks_for_lease(const line *self) {
    return is(self, "acquire") || is(self, "try") || is(self, "once") || is(self, "campaign");
}

static bool is_recipe(const line *self) {
    return field(self, "name") && !asks_for_lease(self);
}

static bool blocks(const line *self) {
    return self->id % 2 == 1 || is_recipe(self) || is(self, "downgrade");
}

void say(json_t *message) {
    json_object_set_new(message, "at", json_real(now()));
    char *text = json_dumps(message, 0);
    require(text && puts(text) >= 0 && fflush(stdout) == 0, "cannot write");
    free(text);
    json_decref(message);
}

static void reply(const line *self, json_t *message) {
    json_object_set_new(message, "id", json_integer(self->id));
    json_object_set_new(message, "started", json_real(self->started));
    say(message);
}

static void done(void *self, dlock_status status, const char *message) {
    const char *kind = dlock_status_name((int)status);
    reply(self, status ? json_pack("{ssss}", "error", kind, "message", message) : json_object());
}

static void returned(line *self, dlock_status status) {
    done(self, status, dlock_last_error());
}

static void lost(void *self, const char *message) {
    (void)message;
    say(json_pack("{sI}", "lost", ((line *)self)->id));
}

static json_t *tokens_of(const line *self) {
    json_t *tokens = json_object(), *names = field(self, "names");
    size_t count = json_is_array(names) ? json_array_size(names) : 1;
    for (size_t at = 0; at < count; at++) {
        const char *name = json_is_array(names) ? json_string_value(json_array_get(names, at))
                                                : dlock_lease_name(self->lease);
        json_int_t token = (json_int_t)dlock_lease_token_of(self->lease, name);
        json_object_set_new(tokens, name, json_integer(token));
    }
    return tokens;
}

static void acquired(void *data, dlock_status status, dlock_lease *lease, const char *message) {
    line *self = data;
    if (status == DLOCK_OK) {
        self->lease = lease;
        must(dlock_lease_on_lost(lease, lost, self));
        json_int_t token = (json_int_t)dlock_lease_token(lease);
        reply(self, json_pack("{sIso}", "token", token, "tokens", tokens_of(self)));
    } else if (status == DLOCK_TIMEOUT && (is(self, "try") || is(self, "once"))) {
        reply(self, json_pack("{sn}", "token"));
    } else {
        done(self, status, message);
    }
}

int64_t millis(json_t *seconds) {
    return (int64_t)ceil(json_number_value(seconds) * 1000);
}

static dlock_acquire_options *options_of(const line *self) {
    dlock_acquire_options *options = dlock_acquire_options_new();
    json_t *timeout = field(self, "timeout"), *max_hold = field(self, "max_hold");
    json_t *limit = field(self, "limit"), *owner = field(self, "owner");
    must(dlock_acquire_options_set_cancel(options, self->cancel));
    must(dlock_acquire_options_set_shared(options, json_is_true(field(self, "shared"))));
    must(dlock_acquire_options_set_label(options, json_string_value(field(self, "label"))));
    if (json_is_number(timeout))
        must(dlock_acquire_options_set_timeout_ms(options, millis(timeout)));
    if (max_hold) must(dlock_acquire_options_set_max_hold_ms(options, millis(max_hold)));
    if (limit) must(dlock_acquire_options_set_limit(options, json_integer_value(limit)));
    if (owner)
        must(dlock_acquire_options_set_owner(options, dlock_lease_owner(named(owner)->lease)));
    return options;
}

static dlock_status ask_for_all(line *self, const dlock_client *client,
                                const dlock_acquire_options *options, dlock_lease **lease) {
    json_t *list = field(self, "names");
    size_t count = json_array_size(list);
    const char **names = calloc(count + 1, sizeof *names);
    require(names, "out of memory");
    for (size_t at = 0; at < count; at++)
        names[at] = json_string_value(json_array_get(list, at));
    dlock_status status;
    if (!blocks(self))
        status = dlock_lock_all_async(client, names, count, options, acquired, self);
    else if (is(self, "try"))
        status = dlock_try_lock_all(client, names, count, options, lease);
    else
        status = dlock_lock_all(client, names, count, options, lease);
    free(names);
    return status;
}

static dlock_status ask(line *self, const dlock_acquire_options *options, dlock_lease **lease) {
    const dlock_client *client = named(field(self, "client"))->client;
    const char *name = json_string_value(field(self, "name"));
    if (json_is_array(field(self, "names"))) return ask_for_all(self, client, options, lease);
    if (is(self, "once")) {
        int64_t cooldown = millis(field(self, "cooldown"));
        if (blocks(self)) return dlock_once(client, name, cooldown, options, lease);
        return dlock_once_async(client, name, cooldown, options, acquired, self);
    }
    if (is(self, "campaign")) {
        const char *value = json_string_value(field(self, "value"));
        if (blocks(self)) return dlock_election_campaign(client, name, value, options, lease);
        return dlock_election_campaign_async(client, name, value, options, acquired, self);
    }
    if (!blocks(self)) return dlock_acquire_async(client, name, options, acquired, self);
    return (is(self, "try") ? dlock_try_acquire : dlock_acquire)(client, name, options, lease);
}

static void obey_acquire(line *self) {
    dlock_acquire_options *options = options_of(self);
    if (is(self, "try") && !blocks(self)) must(dlock_acquire_options_set_timeout_ms(options, 0));
    dlock_lease *lease = NULL;
    dlock_status status = ask(self, options, &lease);
    if (blocks(self) || status) acquired(self, status, lease, dlock_last_error());
    dlock_acquire_options_free(options);
}

static void obey_connect(line *self) {
    if (blocks(self))
        returned(self, dlock_ready(self->client, NULL));
    else
        must(dlock_ready_async(self->client, NULL, done, self));
}

static void obey_lease(line *self, const dlock_lease *lease) {
    if (is(self, "state")) {
        double remaining = (double)dlock_lease_remaining_ms(lease) / 1000;
        reply(self, json_pack("{sbsf}", "valid", dlock_lease_valid(lease), "remaining", remaining));
    } else if (is(self, "check")) {
        returned(self, dlock_lease_check(lease));
    } else if (is(self, "downgrade")) {
        returned(self, dlock_lease_downgrade(lease));
    } else if (!json_is_true(field(self, "wait"))) {
        returned(self, dlock_release_nowait(lease));
    } else if (blocks(self)) {
        returned(self, dlock_release(lease));
    } else {
        must(dlock_release_async(lease, done, self));
    }
}

static bool has_nul(json_t *text) {
    return json_is_string(text) && strlen(json_string_value(text)) != json_string_length(text);
}

// Whether the line has text that cannot reach the library. Shortened, it would mean something else.
static bool is_unspeakable(const line *self) {
    json_t *names = field(self, "names");
    for (size_t at = 0; at < json_array_size(names); at++)
        if (has_nul(json_array_get(names, at))) return true;
    return has_nul(field(self, "name")) || has_nul(field(self, "key")) ||
           (is(self, "campaign") && has_nul(field(self, "value")));
}

static void *obey(void *data) {
    line *self = data;
    if (is_unspeakable(self)) {
        done(self, DLOCK_INVALID_ARGUMENT, "a C string cannot hold NUL");
    } else if (is(self, "connect")) {
        obey_connect(self);
    } else if (asks_for_lease(self)) {
        obey_acquire(self);
    } else if (is_recipe(self)) {
        json_t *result = json_null();
        const dlock_client *client = named(field(self, "client"))->client;
        dlock_status status = is_for_operator(self) ? obey_operator(self, client, &result)
                                                    : obey_recipe(self, client, &result);
        if (status)
            returned(self, status);
        else
            reply(self, json_pack("{so}", "result", result));
    } else if (field(self, "lease")) {
        obey_lease(self, named(field(self, "lease"))->lease);
    } else if (is(self, "cancel")) {
        dlock_cancel_trigger(named(field(self, "call"))->cancel);
        returned(self, DLOCK_OK);
    } else if (is(self, "block")) {
        usleep((useconds_t)(json_number_value(field(self, "seconds")) * 1e6));
        returned(self, DLOCK_OK);
    } else {
        require(is(self, "close"), "an unknown op");
        dlock_client *client = named(field(self, "client"))->client;
        if (blocks(self))
            returned(self, dlock_close(client));
        else
            must(dlock_close_async(client, done, self));
    }
    return NULL;
}

static bool read_password(void *path, dlock_credentials *credentials) {
    char password[256];
    FILE *file = fopen(path, "r");
    if (!file) return false;
    bool found = fgets(password, sizeof password, file) != NULL;
    return fclose(file) == 0 && found && !dlock_credentials_set(credentials, NULL, password);
}

static dlock_status make_client(line *self, const char *url) {
    dlock_client_options *options = dlock_client_options_new();
    const char *path = json_string_value(field(self, "password_file"));
    if (path)
        must(dlock_client_options_set_credentials(options, read_password, strdup(path), free));
    dlock_status status = dlock_client_new(url, options, &self->client);
    dlock_client_options_free(options);
    return status;
}

static void start(json_t *fields) {
    require(fields, "a line is not JSON");
    json_t *id = json_object_get(fields, "id");
    line *self = named(id);
    *self = (line){fields, json_integer_value(id), now(), dlock_cancel_new(), NULL, NULL};
    // Here, so that the next line can use the client while it connects.
    const char *url = json_string_value(field(self, "url"));
    dlock_status status = url ? make_client(self, url) : DLOCK_OK;
    if (status) {
        returned(self, status);
    } else if (blocks(self) && !is(self, "block")) {
        pthread_t thread;
        require(pthread_create(&thread, NULL, obey, self) == 0, "cannot start a thread");
        pthread_detach(thread);
    } else {
        obey(self);
    }
}

int main(void) {
    char *text = NULL;
    size_t size = 0;
    while (getline(&text, &size, stdin) > 0)
        start(json_loads(text, JSON_ALLOW_NUL, NULL));
    free(text);
    return 0;
}
