/* The files in assets/, which the build compiles into the program. */
#ifndef SHOP_ASSETS_H
#define SHOP_ASSETS_H

/* The text of the file with that name, or NULL. */
const char *asset_text(const char *name);

#endif
