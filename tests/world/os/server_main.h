/* The server's main(), under the name that this program compiles it with. */
#pragma once

int server_main(int argc, char **argv);
