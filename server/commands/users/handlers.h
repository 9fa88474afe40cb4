/* USER.*. Private to this folder. Threads: the event loop's. */
#pragma once

#include "server/commands/handlers.h"

hf_handler hf_run_user_add, hf_run_user_list, hf_run_user_passwd, hf_run_user_remove,
    hf_run_user_set;
