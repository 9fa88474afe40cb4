/* Ends the process if stopping takes too long. It uses SIGALRM. Threads: the loop's. */
#pragma once

/* Replaces the time that is left; 0 calls it off. */
void hf_watchdog_set(unsigned limit_s);

/* From now on that signal also gives the process so long, unless its time is running already. This
 * covers a loop that is held up, and so cannot hear it. Call once libuv handles the signal; it ends
 * when libuv no longer does. */
void hf_watchdog_follow(int number, unsigned limit_s);
