/* Which frame is on top, and where that frame is, can only be read a microsecond apart. Among brief calls those are two
 * unrelated moments, so the frame is often found to have returned, or to be inside a call, and the lines of returns and
 * calls would get the time of all the others. The first read is a fair choice of the frame. So it is kept, and that
 * frame is read again until it is found at a place that is fair for a frame on top. */
#include "stack/running.h"

#include "cpython/interpreter.h"
#include "journal/journal.h"
#include "stack/codes.h"

#define MOST_ATTEMPTS 4
#define LEAST_LOOKS 12 /* at the top and at the frame, to tell the odds */
#define MOST_LOOKS 32
#define LEAST_TIMES_ON_TOP 3
#define LOOKS_IF_STILL 3 /* if all of them agree */
#define MOST_REREADS 32
#define DEEPEST_REWALK 64
#define LONGEST_NAME 16

/* Any instruction can run Python code, so those that do are learnt. */
#define SCORE_BITS 12
#define SCORE_OF_CALLERS 4
#define HIGHEST_SCORE 12

static uint8_t caller_scores[1 << SCORE_BITS];

static uint8_t *score_of(const struct raw_frame *frame) {
    return &caller_scores[mix(frame->code + scramble(frame->instruction)) >> (64 - SCORE_BITS)];
}

static bool is_at_call(const struct raw_frame *frame) { return *score_of(frame) >= SCORE_OF_CALLERS; }

/* Frames that lie side by side are copied at one moment. A generator's lies elsewhere, and in 3.10 any may. */
static bool has_caller_beside(const struct walk *walk) {
    return python.layout.frame_owner != ABSENT && !walk->frames[0].is_generator && !walk->frames[1].is_generator;
}

static void learn(const struct walk *walk) {
    uint8_t *own = score_of(&walk->frames[0]), *callers = walk->depth > 1 ? score_of(&walk->frames[1]) : NULL;
    if (*own) --*own;
    if (callers) *callers = MIN(*callers + (has_caller_beside(walk) ? SCORE_OF_CALLERS : 1), HIGHEST_SCORE);
}

bool running_has_gil(struct reader *reader, uintptr_t state) {
    const struct layout *layout = &python.layout;
    if (layout->thread_status == ABSENT) return (uintptr_t)python.current_thread_state() == state;
    uint32_t status;
    return !reader_copy(reader, state + layout->thread_status, &status, sizeof status) ||
           status & layout->thread_active_mask;
}

enum frame_state { FINISHED, AT_CALL, AT_WORK };

/* The frame's page stays in the reader. */
static enum frame_state judge(struct walk *walk, uintptr_t frame) {
    const struct layout *layout = &python.layout;
    uintptr_t caller;
    walk->depth = 0;
    if (!walk_frame(walk, frame, &caller) || !walk->depth) return FINISHED;
    const struct raw_frame *found = &walk->frames[0];
    int8_t state;
    bool is_idle = layout->frame_owner != ABSENT
                       ? found->is_generator && !caller
                       : reader_copy(&walk->reader, frame + layout->frame_state, &state, sizeof state) &&
                             state != layout->last_suspended_state + 1;
    const struct code *code = is_idle ? NULL : codes_find(&walk->reader, found->code);
    if (!code) return FINISHED;
    uintptr_t instruction = found->instruction + (layout->frame_instruction == ABSENT ? code->instructions : 0);
    if (is_at_call(found)) return AT_CALL; /* first, since in 3.11 and 3.12 a caller points past its opcode */
    bool has_begun = found->bytecode_copy > 0 || found->is_generator ||
                     range_holds((struct range){code->first_traceable, code->size}, instruction - code->instructions);
    return has_begun && bytecode_role(&walk->reader, instruction) != RETURNS ? AT_WORK : FINISHED;
}

static enum frame_state look_at(struct walk *walk, uintptr_t frame) {
    reader_forget(&walk->reader, frame);
    reader_forget(&walk->reader, frame + python.layout.frame_size - 1);
    return judge(walk, frame);
}

static uintptr_t read_top(struct reader *reader, uintptr_t state) {
    const struct layout *layout = &python.layout;
    uintptr_t holder = layout->cframe_frame == ABSENT ? 0 : reader_word(reader, state + layout->thread_frame);
    reader_forget(reader, state + layout->thread_frame);
    if (holder) reader_forget(reader, holder + layout->cframe_frame);
    return walk_top_frame(reader, state);
}

/* A frame that is on top for a part P of the time, and at work for a part W, is at work W/P of its time on top. The
 * first look has had the chance W of finding that, and failed, so the chance that is left is W(1-P) / P(1-W). */
static enum frame_state choose_state(struct walk *walk, uintptr_t state, uintptr_t frame, enum frame_state first) {
    int looks = 0, on_top = 0, found[AT_WORK + 1] = {0};
    while (looks < LEAST_LOOKS || (looks < MOST_LOOKS && on_top < LEAST_TIMES_ON_TOP)) {
        looks++;
        on_top += read_top(&walk->reader, state) == frame;
        found[look_at(walk, frame)]++;
        if (looks == LOOKS_IF_STILL && on_top == looks && found[first] == looks) return first;
    }
    if (!found[AT_WORK]) return found[AT_CALL] ? AT_CALL : first;
    if (!found[AT_CALL] && first != AT_CALL) return AT_WORK;
    int chances = (on_top + 1) * (looks - found[AT_WORK] + 1);
    return (int)(random_word() % chances) < found[AT_WORK] * (looks - on_top) ? AT_WORK : AT_CALL;
}

static struct reader glimpse;
static uintptr_t glimpsed_state;

void running_glimpse(uintptr_t state) {
    glimpse.pid = session.pid;
    reader_begin(&glimpse, READ_COPIED);
    uintptr_t frame = walk_top_frame(&glimpse, state);
    reader_word(&glimpse, frame);
    reader_word(&glimpse, (frame + python.layout.frame_size - 1) / sizeof frame * sizeof frame);
    glimpsed_state = state;
}

static uint32_t try_capture(const struct thread *thread, uintptr_t state, bool takes_any) {
    struct walk *walk = shared_walk;
    walk_begin(walk, READ_COPIED);
    if (glimpsed_state == state) reader_adopt(&walk->reader, &glimpse);
    glimpsed_state = 0;
    uintptr_t frame = walk_top_frame(&walk->reader, state);
    enum frame_state found = frame ? judge(walk, frame) : AT_WORK;
    if (found != AT_WORK) {
        enum frame_state wanted = choose_state(walk, state, frame, found);
        for (int look = 0; look < MOST_REREADS && (found = look_at(walk, frame)) != wanted;) look++;
        /* Unless the thread has stopped in the middle of a return, the frame has gone for good. */
        if (found == FINISHED && !takes_any && read_top(&walk->reader, state) != frame) return NO_RECORD;
    }
    walk->origin = thread->states->origin;
    for (int attempt = 1;; attempt++) {
        walk->depth = 0;
        if (!walk_thread_from(walk, frame, state, LOAD(thread->states->main))) return NO_RECORD;
        if (walk->depth && attempt == 1) learn(walk);
        bool may_have_moved_on = walk->depth > 1 && !has_caller_beside(walk) && !is_at_call(&walk->frames[1]);
        if (!may_have_moved_on || attempt == MOST_ATTEMPTS || walk->depth > DEEPEST_REWALK) break;
        reader_keep_only(&walk->reader, frame);
    }
    return walk_intern_as(walk, FOR_SAMPLE);
}

uint32_t running_capture(const struct thread *thread, uintptr_t state) {
    uint32_t stack = NO_RECORD;
    for (int attempt = 1; attempt <= MOST_ATTEMPTS && stack == NO_RECORD; attempt++)
        stack = try_capture(thread, state, attempt == MOST_ATTEMPTS);
    return stack;
}

static size_t read_operands(struct walk *walk, uintptr_t objects[MOST_OPERANDS]) {
    ASSERT_LOCKED();
    const struct code *code = walk->depth ? codes_find(&walk->reader, walk->frames[0].code) : NULL;
    if (!code) return 0;
    struct frame_place place = {walk->top_frame, code->address, code->instructions, walk->innermost_instruction};
    return bytecode_operands(&walk->reader, place, objects);
}

const struct library *running_library(struct walk *walk) {
    uintptr_t objects[MOST_OPERANDS];
    for (size_t index = read_operands(walk, objects); index--;) {
        const struct library *library = libraries_find(bytecode_machine_code(&walk->reader, objects[index]));
        if (library && library->kind == LIBRARY_OTHER) return library;
    }
    return NULL;
}

bool running_calls_one_of(struct walk *walk, const char *const *names) {
    uintptr_t objects[MOST_OPERANDS];
    uintptr_t definition = read_operands(walk, objects) == 1 ? bytecode_c_function(&walk->reader, objects[0]) : 0;
    char name[LONGEST_NAME];
    if (!reader_copy(&walk->reader, reader_word(&walk->reader, definition), name, sizeof name)) return false;
    for (; *names; names++)
        if (strncmp(name, *names, sizeof name) == 0) return true;
    return false;
}
