"""Record a program, and turn its journals into a profile.

A `session` records one of the `targets` with some `options` and `plugins`. The process that holds the session is the
run's owner: it locks the `runfolder`, writes the status there, and saves the profile at its `destination`. A front end
can leave that to a process in the `background`, by a `handover`. `live` reads a run that is still going, and `recovery`
one whose owner has died. `interpreter` and `diagnosis` tell what can be recorded.

Other packages import only those modules. Nothing is imported here, so that each command loads only what it uses.
"""
