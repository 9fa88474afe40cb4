/* Keeps track of every allocation, because a process that is killed frees nothing. */
#pragma once

void heap_free_all(void);
