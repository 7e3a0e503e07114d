// The ops for cells, elections, latches and stripes.

#include "driver.h"

#include <stdio.h>
#include <stdlib.h>

static json_t *entry_json(const dlock_entry *entry) {
    if (!entry) return json_null();
    json_t *value = json_stringn(dlock_entry_value(entry), dlock_entry_size(entry));
    return json_pack("{sosIsf}", "value", value, "version", (json_int_t)dlock_entry_version(entry),
                     "written", (double)dlock_entry_written_ms(entry) / 1000);
}

static json_t *leader_json(const dlock_leader *leader) {
    if (!leader) return json_null();
    json_int_t token = (json_int_t)dlock_leader_token(leader);
    return json_pack("{sssI}", "value", dlock_leader_value(leader), "token", token);
}

static dlock_status read_cell(const line *self, const dlock_client *client, const char *name,
                              json_t **result) {
    dlock_entry *entry;
    dlock_status status = dlock_cell_get(client, name, self->cancel, &entry);
    while (!status) {
        json_t *item = entry_json(entry);
        uint64_t version = dlock_entry_version(entry);
        dlock_entry_free(entry);
        if (is(self, "get")) {
            *result = item;
            break;
        }
        say(json_pack("{sIso}", "seen", self->id, "item", item));
        status = dlock_cell_changed(client, name, version, DLOCK_FOREVER, self->cancel, &entry);
    }
    return status;
}

static dlock_status read_leader(const line *self, const dlock_client *client, const char *name,
                                json_t **result) {
    dlock_leader *leader;
    dlock_status status = dlock_election_leader(client, name, self->cancel, &leader);
    while (!status) {
        json_t *item = leader_json(leader);
        uint64_t token = dlock_leader_token(leader);
        dlock_leader_free(leader);
        if (is(self, "leader")) {
            *result = item;
            break;
        }
        say(json_pack("{sIso}", "seen", self->id, "item", item));
        status = dlock_election_changed(client, name, token, DLOCK_FOREVER, self->cancel, &leader);
    }
    return status;
}

static dlock_status write_cell(const line *self, const dlock_client *client, const char *name,
                               uint64_t *version) {
    json_t *value = field(self, "value"), *token = field(self, "token");
    json_t *wanted = field(self, "if_version");
    dlock_write_options *options = dlock_write_options_new();
    dlock_status status = dlock_write_options_set_cancel(options, self->cancel);
    if (!status && json_is_integer(wanted))
        status = dlock_write_options_set_if_version(options, (uint64_t)json_integer_value(wanted));
    if (!status && json_is_integer(token))
        status = dlock_write_options_set_token(options, (uint64_t)json_integer_value(token));
    if (!status && is(self, "set"))
        status = dlock_cell_set(client, name, json_string_value(value), json_string_length(value),
                                options, version);
    else if (!status)
        status = dlock_cell_delete(client, name, options);
    dlock_write_options_free(options);
    return status;
}

static bool add_one(void *, const dlock_entry *seen, dlock_update *update) {
    char text[24];
    long long old = seen ? strtoll(dlock_entry_value(seen), NULL, 10) : 0;
    return !dlock_update_set(update, text, (size_t)snprintf(text, sizeof text, "%lld", old + 1));
}

dlock_status obey_recipe(const line *self, const dlock_client *client, json_t **result) {
    const char *name = json_string_value(field(self, "name"));
    const char *key = json_string_value(field(self, "key"));
    int64_t count = json_integer_value(field(self, "count"));
    if (is(self, "get") || is(self, "watch")) return read_cell(self, client, name, result);
    if (is(self, "leader") || is(self, "observe")) return read_leader(self, client, name, result);
    if (is(self, "delete")) return write_cell(self, client, name, NULL);
    if (is(self, "latch_delete")) return dlock_latch_delete(client, name, count, self->cancel);
    if (is(self, "latch_wait")) {
        json_t *timeout = field(self, "timeout");
        int64_t ms = json_is_number(timeout) ? millis(timeout) : DLOCK_FOREVER;
        return dlock_latch_wait(client, name, count, ms, self->cancel);
    }
    dlock_status status;
    if (is(self, "stripe")) {
        char stripe[1024];
        int64_t stripes = json_integer_value(field(self, "stripes"));
        status = dlock_stripe(name, key, stripes, sizeof stripe, stripe);
        if (!status) *result = json_string(stripe);
        return status;
    }
    uint64_t number = 0;
    if (is(self, "set")) {
        status = write_cell(self, client, name, &number);
    } else if (is(self, "increment")) {
        status = dlock_cell_update(client, name, add_one, NULL, self->cancel, &number);
    } else if (is(self, "count_down")) {
        status = dlock_latch_count_down(client, name, count, key, self->cancel, &number);
    } else {
        require(is(self, "latch_remaining"), "an unknown op");
        status = dlock_latch_remaining(client, name, count, self->cancel, &number);
    }
    if (!status) *result = json_integer((json_int_t)number);
    return status;
}
