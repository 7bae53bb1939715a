/* The two allocators that can be hooked through a public interface: Python's raw one, which serves its large blocks and
 * many extensions, and NumPy's. They stand in for the hooks of malloc. Each call needs the GIL. */
#pragma once

void raw_allocator_hook(void);
void numpy_allocator_hook(void); /* it does nothing if NumPy has not been imported */
void allocators_unhook(void);
