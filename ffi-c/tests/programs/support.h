// What the test programs share. Each runs the case that its first argument names, at DLOCK_URL.

#ifndef SUPPORT_H
#define SUPPORT_H

#include <dlock.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : failed(__FILE__, __LINE__, #condition))
#define OK(call) CHECK((call) == DLOCK_OK)
#define FAILS(call, status, text) CHECK((call) == (status) && strstr(dlock_last_error(), text))
#define REFUSED(call, text) FAILS(call, DLOCK_INVALID_ARGUMENT, text)
#define UNTIL(condition)                                                                           \
    for (double limit = now() + 30; !(condition); usleep(1000))                                    \
    CHECK(now() < limit)

// Defines a case, which `main` finds by its name.
#define CASE(name)                                                                                 \
    void case_##name(void);                                                                        \
    void case_##name(void)

[[noreturn]] void failed(const char *file, int line, const char *what);
double now(void);

// Counters that threads share.
void bump(int *counter);
int peek(const int *counter);

dlock_client *new_client(void);
dlock_lease *hold(const dlock_client *client, const char *name);
// Takes a lease that is lost after `ms`.
dlock_lease *hold_for(const dlock_client *client, const char *name, int64_t ms);
dlock_acquire_options *cancellable(const dlock_cancel *cancel);
bool is_free(const dlock_client *client, const char *name);
pthread_t start_thread(void *(*body)(void *), void *data);

// Prints `word`, and waits for the test to answer with a line.
void meet(const char *word);

// Where an asynchronous call ended. Give its address as the user data.
typedef struct {
    int calls;
    dlock_status status;
    dlock_lease *lease;
    char message[256];
} outcome;

void note_acquired(void *data, dlock_status status, dlock_lease *lease, const char *message);
void note_done(void *data, dlock_status status, const char *message);
void note_lost(void *data, const char *message);
dlock_status await(const outcome *result);

#endif
