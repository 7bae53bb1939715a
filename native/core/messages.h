/* Attach a word to a message that goes from one of the run's processes to another, without changing the message.
 *
 * The word waits in a file of the run folder, under a digest of the message. Needs the session's lock. */
#pragma once

#include "base/base.h"

/* The file is only made once it is needed. */
void messages_open(const char *folder);
void messages_close(void);

/* It needs no lock, and reads only the start: a pool numbers its tasks and results there. */
uint64_t message_digest(const unsigned char *bytes, size_t size);

void message_attach(uint64_t digest, uint64_t word);

/* 0 if nothing was attached. */
uint64_t message_detach(uint64_t digest);
