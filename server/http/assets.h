/* The files in page/, as text. Private to this folder. Threads: any. */
#pragma once

extern const char hf_page_html[], hf_page_css[], hf_page_js[], hf_page_svg[];
