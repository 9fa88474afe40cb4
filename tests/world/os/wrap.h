/* Declares wrapped_NAME(), to which the linker's --wrap=NAME sends the program's calls, and
 * real_NAME(). */
#pragma once

#define WRAP(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_" #name),                                         \
        wrapped_##name __asm__("__wrap_" #name) __attribute__((used))
