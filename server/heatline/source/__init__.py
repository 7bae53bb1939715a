"""Read, parse, outline and match the user's files.

- `text`: `read_text` and `text_on_disk` turn a file into text as Python does.
- `syntax`: a `Source` is a file's text with its syntax tree.
- `outline`: where a text's functions, classes and loops are, even if this Python cannot parse it.
- `paths`: a project's files, and paths that were spelled on another machine.
- `alignment` and `linemap`: which lines of one version of a text are which of another.
"""
