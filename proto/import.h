/* The answers of HF.IMPORT and HF.IMPORTFROM. The numbers are on the wire. */
#pragma once

enum hf_import_answer {
    HF_IMPORT_EXPIRED = 0, /* Its deadline passed on the way. */
    HF_IMPORT_COPIED = 1,
    HF_IMPORT_RENEWED = 2,      /* The key keeps its value. */
    HF_IMPORT_NEWER_HERE = 3,   /* Nothing changed. */
    HF_IMPORT_DELETED_HERE = 4, /* Nothing changed. */
};
