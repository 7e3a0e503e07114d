// What the random calls share: chance, handles that threads use and free in any order, and the
// promises that hold for every call.

#ifndef FUZZ_H
#define FUZZ_H

#include "support.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MAY(status) (1U << (status))

// Each thread has its own sequence. The seed fixes the choices, but not how threads interleave.
void seed_thread(uint64_t seed);
unsigned below(size_t limit);
bool one_in(size_t odds);

typedef enum { CLIENT, CANCEL, LEASE, KINDS } kind;

// A handle, which its last user frees. This outlives it, so that a late callback can be caught.
typedef struct {
    kind kind;
    void *handle;
    int users;
    // Whether a close, a trigger or a release has been called, and whether one has returned.
    int ending, ended;
    int is_freed;
} object;

// Offers a new handle to all threads, in the place of another.
void share(kind of, void *handle);
// A shared handle, or now and then one that is NULL.
object *borrow(kind of);
void give_back(object *it);
// Stops sharing one handle.
void discard(kind of);
// Stops sharing all handles, those still to come too.
void discard_all(void);
bool has_room(void);

// One call, and what was known before it.
typedef struct {
    object *client, *cancel;
    bool was_closed, was_cancelled;
    // It has been given an argument that must be refused.
    bool is_bad;
    // Its own failures, besides those that any call can have.
    unsigned may;
    uint64_t seed;
} call;

call begin(unsigned may);
void end(const call *it);
// Each yields a good argument, or now and then a bad one, which it notes.
const char *some_name(call *it);
int64_t some_ms(call *it);
void *or_null(call *it, void *pointer);

// Holds a status to the header's promises. True for DLOCK_OK.
#define JUDGE(it, status) judge(it, status, NULL, #status)
bool judge(const call *it, dlock_status status, const char *message, const char *what);
// What an output holds until it is written, which must be only on success.
#define UNWRITTEN ((void *)&pending)
#define YIELDS(it, status, output) yields(JUDGE(it, status), (void *)&(output))
bool yields(bool is_ok, const void *output);

// Asynchronous calls that have started, and those whose callback has returned.
extern int pending, finished;
// The user data for an asynchronous call, whose status goes to `started`.
call *detach(const call *it);
void started(const call *it, call *data, dlock_status status);
// Judges the call, perhaps makes another from the callback, and frees `data`.
void on_done(void *data, dlock_status status, const char *message);

void any_step(void);
void step_acquire(void);
void step_lease(void);
void step_cell(void);
void step_latch(void);
void step_election(void);
void step_operator(void);

#endif
