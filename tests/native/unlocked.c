/* Touches the journal with the session's lock, and then without it. Usage: unlocked FOLDER */
#include "recording.h"

int main(int count, char **arguments) {
    CHECK(count == 2);
    open_recording(arguments[1]);
    timeline_advance();
    session_leave();
    fputs("released\n", stderr);
    timeline_advance();
    return 0;
}
