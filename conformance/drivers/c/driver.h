// What the parts of the C driver share.

#ifndef DRIVER_H
#define DRIVER_H

#include <dlock.h>
#include <jansson.h>

// A line, and whatever it made. The runner names one only after its reply, and none is freed.
typedef struct {
    json_t *fields;
    json_int_t id;
    double started;
    dlock_cancel *cancel;
    dlock_client *client;
    dlock_lease *lease;
} line;

void require(bool condition, const char *what);
void must(dlock_status status);
json_t *field(const line *self, const char *key);
bool is(const line *self, const char *op);
int64_t millis(json_t *seconds);
void say(json_t *message);

// Blocks in an op for a cell, an election, a latch or a stripe. It may set `result`.
dlock_status obey_recipe(const line *self, const dlock_client *client, json_t **result);

// The same for an op that an operator's tools would use.
bool is_for_operator(const line *self);
dlock_status obey_operator(const line *self, const dlock_client *client, json_t **result);

#endif
