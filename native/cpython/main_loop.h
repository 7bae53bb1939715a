/* The machine code that runs instructions. It is one function or, in a tail-calling interpreter, one for each. */
#pragma once

#include "base/base.h"

/* It reads the interpreter's file if it has to, so it is BLOCKING in the terms of os/os.h. */
void main_loop_find(void);

/* False if the interpreter is a tail-calling one without symbols. */
bool main_loop_is_known(void);

bool main_loop_holds(uintptr_t address);
