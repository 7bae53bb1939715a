/* How the doubles of CUDA's runtime, driver and CUPTI talk to each other, as the real ones do through private tables.
 */
#pragma once

#include <cupti.h>
#include <stdbool.h>
#include <stdlib.h>

#include "system.h"

/* What a CUfunction points at. A graph is an array of them that ends with a NULL name. */
struct kernel {
    const char *name;
    uint64_t duration_ns;
};

struct work {
    CUpti_ActivityKind kind;
    CUpti_ActivityMemcpyKind direction;
    const char *name;
    bool is_pageable;
    uint64_t bytes, start, end;
    uint32_t device, correlation;
};

struct tool {
    void (*on_call)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *data);
    void (*on_work)(struct work work);
};

struct call {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    const void *parameters;
    uint32_t correlation, outer_correlation;
};

void double_set_tool(const struct tool *tool);
void double_enter(struct call *call);
int double_leave(struct call *call, int result);

/* Opens a traced function, which must then `return double_leave(&call, result)`. */
#define TRACE(API, name, ...)                                                                                          \
    name##_params parameters = {__VA_ARGS__};                                                                          \
    struct call call = {CUPTI_CB_DOMAIN_##API##_API, CUPTI_##API##_TRACE_CBID_##name, &parameters, 0, 0};              \
    double_enter(&call)

static inline uint64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static inline void sleep_until(uint64_t ns) {
    for (uint64_t now; (now = now_ns()) < ns;) nap(ns - now);
}

/* The host's memory is pageable at every address but this one. */
#define PINNED ((void *)1)

static inline long setting(const char *name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }
