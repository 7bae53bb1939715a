"""Everything that runs in the user's interpreter. It imports only the standard library, and itself by relative imports.

`shipping` copies it to where it runs, under another name. A framework is the program's own, so it is imported only
inside the function that drives it.
"""
