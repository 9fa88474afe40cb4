/* Ends the process if closing its files takes too long. It uses SIGALRM. Threads: the loop's. */
#pragma once

/* Replaces the time that is left; 0 calls it off. */
void hf_watchdog_set(unsigned limit_s);
