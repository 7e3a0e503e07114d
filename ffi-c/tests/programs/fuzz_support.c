#include "fuzz.h"

enum { SLOTS = 6, MOST_OBJECTS = 1 << 19, MOST_PENDING = 64 };

int pending, finished;

static __thread uint64_t chance;
static pthread_mutex_t sharing = PTHREAD_MUTEX_INITIALIZER;
static object objects[MOST_OBJECTS], nothing, *shared[KINDS][SLOTS];
static int made;
static bool is_over;

void seed_thread(uint64_t seed) {
    chance = seed * 0x9e3779b97f4a7c15U;
}

unsigned below(size_t limit) {
    chance = chance * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((chance >> 33) % limit);
}

bool one_in(size_t odds) {
    return below(odds) == 0;
}

// Few clients, so that threads meet on them.
static object **some_slot(kind of) {
    return &shared[of][below(of == CLIENT ? 2 : SLOTS)];
}

static void replace(object **slot, object *next) {
    pthread_mutex_lock(&sharing);
    object *last = next;
    if (!next || !is_over) {
        last = *slot;
        *slot = next;
    }
    pthread_mutex_unlock(&sharing);
    if (last) give_back(last);
}

void share(kind of, void *handle) {
    pthread_mutex_lock(&sharing);
    CHECK(handle && made < MOST_OBJECTS);
    object *it = &objects[made++];
    pthread_mutex_unlock(&sharing);
    *it = (object){.kind = of, .handle = handle, .users = 1};
    replace(some_slot(of), it);
}

object *borrow(kind of) {
    pthread_mutex_lock(&sharing);
    object *it = *some_slot(of);
    if (!it || one_in(40)) it = &nothing;
    it->users++;
    pthread_mutex_unlock(&sharing);
    return it;
}

void give_back(object *it) {
    pthread_mutex_lock(&sharing);
    bool is_last = --it->users == 0 && it != &nothing;
    pthread_mutex_unlock(&sharing);
    if (!is_last) return;
    if (it->kind == CLIENT) dlock_client_free(it->handle);
    if (it->kind == CANCEL) dlock_cancel_free(it->handle);
    if (it->kind == LEASE) dlock_lease_free(it->handle);
    bump(&it->is_freed);
    // Or Valgrind would count a leaked handle as reachable.
    it->handle = NULL;
}

void discard(kind of) {
    replace(some_slot(of), NULL);
}

void discard_all(void) {
    pthread_mutex_lock(&sharing);
    is_over = true;
    pthread_mutex_unlock(&sharing);
    for (int of = 0; of < KINDS; of++)
        for (int at = 0; at < SLOTS; at++)
            replace(&shared[of][at], NULL);
}

bool has_room(void) {
    pthread_mutex_lock(&sharing);
    bool is_roomy = made < MOST_OBJECTS / 2;
    pthread_mutex_unlock(&sharing);
    return is_roomy;
}

call begin(unsigned may) {
    call it = {.client = borrow(CLIENT), .cancel = borrow(CANCEL), .may = may};
    it.was_closed = peek(&it.client->ended);
    it.was_cancelled = peek(&it.cancel->ended);
    it.is_bad = !it.client->handle;
    it.seed = below(1U << 31);
    return it;
}

void end(const call *it) {
    give_back(it->client);
    give_back(it->cancel);
}

const char *some_name(call *it) {
    static const char *const good[] = {"a", "{b}/\xc3\xa9", "sole"};
    static const char *const bad[] = {NULL, "", "\xff"};
    if (!one_in(40)) return good[below(COUNT(good))];
    it->is_bad = true;
    return bad[below(COUNT(bad))];
}

int64_t some_ms(call *it) {
    static const int64_t bad[] = {-1, INT64_MIN, INT64_MAX - 1};
    if (!one_in(40)) return below(4);
    it->is_bad = true;
    return bad[below(COUNT(bad))];
}

void *or_null(call *it, void *pointer) {
    if (!one_in(60)) return pointer;
    it->is_bad = true;
    return NULL;
}

bool judge(const call *it, dlock_status status, const char *message, const char *what) {
    // On a busy machine, any answer may be late.
    unsigned may = it->may | MAY(DLOCK_OK) | MAY(DLOCK_UNAVAILABLE);
    if (it->is_bad) may = MAY(DLOCK_INVALID_ARGUMENT);
    if (it->was_closed || it->was_cancelled) may &= ~MAY(DLOCK_OK);
    if (peek(&it->client->ending)) may |= MAY(DLOCK_CLOSED);
    if (peek(&it->cancel->ending)) may |= MAY(DLOCK_CANCELLED);
    if (!message) message = status == DLOCK_OK ? "" : dlock_last_error();
    if (!(may & MAY(status)) || (status == DLOCK_OK) != !*message) {
        (void)fprintf(stderr, "%s \"%s\", with bad %d, closed %d, cancelled %d\n",
                      dlock_status_name((int)status), message, it->is_bad, it->was_closed,
                      it->was_cancelled);
        failed(__FILE__, __LINE__, what);
    }
    return status == DLOCK_OK;
}

bool yields(bool is_ok, const void *output) {
    const void *unwritten = UNWRITTEN;
    CHECK(is_ok == (memcmp(output, (const void *)&unwritten, sizeof unwritten) != 0));
    return is_ok;
}

call *detach(const call *it) {
    call *data = malloc(sizeof *data);
    CHECK(data);
    *data = *it;
    bump(&pending);
    return data;
}

void started(const call *it, call *data, dlock_status status) {
    if (status == DLOCK_OK) return;
    JUDGE(it, status);
    free(data);
    bump(&finished);
}

void on_done(void *data, dlock_status status, const char *message) {
    const call *it = data;
    CHECK(message);
    judge(it, status, message, "a callback");
    seed_thread(it->seed);
    // The cap keeps callbacks that block from needing ever more threads.
    if (one_in(3) && peek(&pending) - peek(&finished) < MOST_PENDING) any_step();
    free(data);
    bump(&finished);
}
